# Credit: UCI Statlog (Australian Credit Approval); Ross Quinlan.
# In the original data, the target is 0 iff target == 0.
openml: 40981
shape: [690, 14]
positive_share: 0.4449
