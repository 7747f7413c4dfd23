# Credit: UCI; Muhammad Usman and Adeel Ahmed (Air University).
# In the original data, the target is 0 iff Class == 1.
openml: 23381
shape: [500, 12]
positive_share: 0.42
