# Credit: UCI; Congressional Quarterly Almanac 1984, donor Jeff Schlimmer.
# In the original data, the target is 0 iff Class == democrat.
openml: 56
shape: [435, 16]
positive_share: 0.3862
