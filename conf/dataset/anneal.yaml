# Credit: UCI; David Sterling and Wray Buntine.
# In the original data, the target is 1 iff class == 3.
openml: 989
shape: [898, 38]
positive_share: 0.7617
