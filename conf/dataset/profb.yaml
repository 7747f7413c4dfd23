# Credit: StatLib; Robin Lock (St. Lawrence University).
# In the original data, the target is 0 iff Home/Away == at_home.
openml: 470
shape: [672, 9]
positive_share: 0.3333
