# Credit: OpenML 42167 (donor unknown).
openml: 42167
positive_share: 0.2
