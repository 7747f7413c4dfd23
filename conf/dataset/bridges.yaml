# Credit: UCI; Yoram Reich and Steven J. Fenves.
# In the original data, the target is 1 iff TYPE == SIMPLE-T.
openml: 328
shape: [107, 11]
target: TYPE
target_rule: TYPE == 'SIMPLE-T'
keep_unlabelled: true  # the paper counts its two rows without a type as class 0
positive_share: 0.4112
