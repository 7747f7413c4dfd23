# Credit: MLC++/SGI churn data, via PMLB (file names no donor).
# In the original data, the target is 0 iff target == 0.
openml: 40701
shape: [5000, 20]
positive_share: 0.1414
