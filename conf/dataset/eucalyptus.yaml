# Credit: Weka agridata; Bruce Bulloch.
# In the original data, the target is 1 iff Utility == good.
openml: 990
shape: [736, 19]
positive_share: 0.2908
