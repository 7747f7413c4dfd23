# Credit: OpenML 42167 (donor unknown).
openml: 42167
shape: [199, 12]
positive_share: 0.2
