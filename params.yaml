# What `dvc repro` runs. The options are defined in conf/.
study: demo  # or real, paper, extended
seed: 42
exclude: []  # datasets to leave out; the report names them
data:
  folder: null  # read NAME.arff from here, in place of OpenML

# Changing these reruns no stage.
n_jobs: -1
scheduler: null
