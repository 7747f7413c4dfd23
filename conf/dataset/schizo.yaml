# Credit: StatLib; Yingnian Wu (Rubin and Wu 1997).
# In the original data, the target is 0 iff class == non-schizophrenic.
openml: 466
shape: [340, 14]
positive_share: 0.4794
