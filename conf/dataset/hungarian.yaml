# Credit: UCI (Heart Disease); Andras Janosi (Hungarian Institute of Cardiology), donor David W.
# Aha.
# In the original data, the target is 0 iff num == 0.
openml: 231
shape: [294, 13]
target: num
target_rule: num != 0
positive_share: 0.3605
