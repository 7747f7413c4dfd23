# Credit: StatLib; D. Harrison and D. L. Rubinfeld (1978).
# In the original data, the target is 1 iff class < mean (22.533).
openml: 853
shape: [506, 13]
positive_share: 0.587
