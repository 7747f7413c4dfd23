# Credit: StatLib; J. S. Simonoff, Analyzing Categorical Data (2003).
# For non-commercial use only.
# In the original data, the target is 1 iff Trips == 0.
openml: 957
shape: [412, 8]
positive_share: 0.7718
