# Credit: UCI (Automobile); Jeffrey C. Schlimmer.
# In the original data, the target is 1 iff class < mean (104.26).
openml: 840
shape: [205, 25]
positive_share: 0.5951
