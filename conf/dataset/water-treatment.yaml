# Credit: UCI; creator Manel Poch, donors Javier Bejar and Ulises Cortes.
# In the original data, the target is 1 iff RD-SED-G < mean (99.086).
openml: 940
shape: [527, 36]
positive_share: 0.1518
