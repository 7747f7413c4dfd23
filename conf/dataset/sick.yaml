# Credit: UCI (Thyroid); Garavan Institute and J. Ross Quinlan.
# In the original data, the target is 0 iff Class == negative.
openml: 38
shape: [3772, 29]
positive_share: 0.0612
