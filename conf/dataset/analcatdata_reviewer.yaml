# Credit: StatLib; J. S. Simonoff, Analyzing Categorical Data (2003).
# For non-commercial use only.
# In the original data, the target is 1 iff Peter_Travers in (Con or ?).
openml: 1008
shape: [379, 7]
positive_share: 0.4301
