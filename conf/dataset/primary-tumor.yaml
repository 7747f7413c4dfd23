# Credit: UCI; M. Zwitter and M. Soklic (Institute of Oncology, Ljubljana), donors I. Kononenko and
# B. Cestnik.
# In the original data, the target is 1 iff class == lung.
openml: 1003
shape: [339, 17]
positive_share: 0.2478
