# Credit: StatLib, via the regression collection of Luis Torgo.
# In the original data, the target is 1 iff company10 < mean (46.994).
openml: 841
shape: [950, 9]
positive_share: 0.5137
