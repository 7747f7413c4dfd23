# Credit: StatLib; Yingnian Wu (Rubin and Wu 1997).
# In the original data, the target is 0 iff class == non-schizophrenic.
openml: 466
positive_share: 0.4794
