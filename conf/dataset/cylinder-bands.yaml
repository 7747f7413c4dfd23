# Credit: UCI; Bob Evans (RR Donnelley & Sons).
# In the original data, the target is 1 iff band_type == noband.
openml: 6332
shape: [540, 39]
positive_share: 0.5778
