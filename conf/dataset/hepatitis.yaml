# Credit: UCI; G. Gong (Carnegie-Mellon) via Bojan Cestnik.
# In the original data, the target is 1 iff Class == LIVE.
openml: 55
shape: [155, 19]
positive_share: 0.7935
