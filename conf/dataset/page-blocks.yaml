# Credit: UCI; Donato Malerba (University of Bari).
# In the original data, the target is 1 iff class == 1.
openml: 1021
shape: [5473, 10]
positive_share: 0.8977
