# Credit: ProPublica (Larson, Mattu, Kirchner, Angwin, 2016).
# In the original data, the target is 0 iff two_year_recid == 0.
openml: 42193
shape: [5278, 13]
positive_share: 0.4704
