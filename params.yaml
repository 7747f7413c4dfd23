# What `dvc repro` runs. The options are defined in conf/.
# To try a change: dvc exp run -S percentage=50 -S 'imputer=[mean_mode,ppca]'
study: demo  # or real, paper, extended, large
seed: 42

# Each takes one value or a list, in place of the study's own. null keeps those.
imputer: null
missingness: null  # the mechanisms of simulated gaps
percentage: null  # of the values that those remove
search: null
dataset: null  # some of the study's

exclude: []  # datasets to leave out; the report names them
overrides: []  # any other key, as for `missfit run`: [search.plan.folds=3, study.repeats=5]
data:
  folder: null  # read the tables from here, in place of OpenML

# Changing these reruns no stage but `check`.
n_jobs: -1
scheduler: null
