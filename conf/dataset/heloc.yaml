# Owner: FICO Explainable ML Challenge (2018).
# Licence: FICO challenge licence, non-commercial (not verified).
# Source: data/heloc_dataset_v1.csv in the GitHub repository NielsvBeuningen/visual-analytics, at
#   commit c5a9d44222af17cc0357d74b93fc6874d6293fd9.
# Preparation: the last column, `target`, is RiskPerformance. The codes -7, -8 and -9 became gaps,
#   and rows with no value were removed. The file has 9,871 rows and 23 features, and a gap is an
#   empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: heloc
  sha256: 'c08726c4dca0ee39a0841090e41581220695f95464facb926033936af9aafd70'
task: binary
