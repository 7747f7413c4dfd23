# Owner: Zieba, Tomczak, Tomczak 2016 (UCI).
# Licence: CC BY 4.0 (UCI, not verified).
# Source: 5year.arff in the GitHub repository AkravasTheWise/GonzalezVictorEjercicio17, at commit
#   5d0fe79f47020b57609611968dfd6ce8e4395716.
# Preparation: the last column, `target`, is class. The file has 5,910 rows and 64 features, and a
#   gap is an empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: polish_bankruptcy
  sha256: '60582b1a5097b09def7498a04473942ddb9c01a59c2b6b003c024e8a4db75dd2'
task: binary
