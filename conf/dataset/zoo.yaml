# Credit: UCI; Richard S. Forsyth.
# In the original data, the target is 1 iff type == mammal.
openml: 965
shape: [101, 16]
positive_share: 0.4059
