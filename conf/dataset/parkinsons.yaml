# Credit: UCI; Max Little (University of Oxford).
# In the original data, the target is 1 iff Class == 2.
openml: 1488
shape: [195, 22]
positive_share: 0.7538
