# Credit: UCI; R. S. Michalski and R. L. Chilausky, donors Ming Tan and Jeff Schlimmer.
# In the original data, the target is 1 iff class == brown-spot.
openml: 1023
shape: [683, 35]
positive_share: 0.1347
