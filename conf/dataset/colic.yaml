# Credit: UCI; Mary McLeish and Matt Cecile (University of Guelph), donor Will Taylor.
# In the original data, the target is 1 iff surgical_lesion == yes.
openml: 27
shape: [368, 22]
positive_share: 0.6304
