# Credit: UCI; Prof. Jergen (Baylor College of Medicine), Bruce Porter, standardised by Ross
# Quinlan.
# In the original data, the target is 1 iff class == cochlear_age.
openml: 999
shape: [226, 69]
positive_share: 0.2522
