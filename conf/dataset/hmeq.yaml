# Owner: Baesens, Roesch, Scheule: Credit Risk Analytics (2016).
# Licence: not stated.
# Source: hmeq.csv in the GitHub repository Utartizan/Credit-Risk-Assessment, at commit
#   0c3b5ddea9df257f9a6b5d674b0912f1b4a08ec6.
# Preparation: the last column, `target`, is BAD. The file has 5,960 rows and 12 features, and a gap
#   is an empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: hmeq
  sha256: '6b206d6d8a180d1ae968711f3106ac7e265a986034af0edc1decc8de1ce589a2'
task: binary
