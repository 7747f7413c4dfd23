# Owner: Kaggle arashnic, HR Analytics: Job Change.
# Licence: CC0 (not verified).
# Source: aug_train.csv in the GitHub repository Baczas/HR-analytics, at commit
#   276a9a8b0768f4dada57d93a5fa8a1923df1b23f.
# Preparation: the last column, `target`, is the column of that name. Dropped: enrollee_id. The file
#   has 19,158 rows and 12 features, and a gap is an empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: hr_analytics
  sha256: '082250f06d43da2eec5e9ef4ad39c017bb06cfd1792c0dbcba922d58d995a781'
task: binary
