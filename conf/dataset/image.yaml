# Credit: LAMDA MIML scene data; Zhi-Hua Zhou and Min-Ling Zhang (Nanjing University).
# In the original data, the target is 1 iff desert == 1.
openml: 40592
shape: [2000, 135]
target: desert
positive_share: 0.2045
