# Credit: UCI KDD archive; NOAA PMEL TAO array, donor Di Cook.
# In the original data, the target is 1 iff s_s_temp < mean (28.293).
openml: 839
shape: [782, 8]
positive_share: 0.3504
