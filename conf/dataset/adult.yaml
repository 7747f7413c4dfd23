# Owner: Becker, Kohavi 1996 (UCI).
# Licence: CC BY 4.0 (UCI, not verified).
# Source: adult/data.csv in the GitHub repository pplonski/datasets-for-start, at commit
#   2d4ca1fa503337a4e9e086fe6b473e1cb19ca4d4.
# Preparation: the last column, `target`, is income. Each `?` became a gap. The file has 32,561 rows
#   and 14 features, and a gap is an empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: adult
  sha256: '59ddd1d52030e86056dbe92b296e27e256dceb62fbbb4ebe69b41aec89544f10'
task: binary
