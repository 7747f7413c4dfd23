# Credit: UCI; Vision Group, University of Massachusetts (Carla Brodley).
# In the original data, the target is 1 iff class == brickface.
openml: 958
shape: [2310, 19]
positive_share: 0.1429
