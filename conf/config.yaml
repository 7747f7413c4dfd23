defaults:
  - dataset: breast_cancer
  - imputer: mean_mode
  - missingness: none
  - search: quick
  - study: null  # read by the DVC stages; params.yaml picks it
  - _self_
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

percentage: 25  # of all cells that a mask hides, from 0 to 100
seed: 42  # of the split, the mask and the search; 42 gives the paper's halves
exclude: []  # datasets that a study leaves out
data:
  folder: null  # read NAME.arff from here, in place of OpenML
  timeout: 300  # seconds for one download

# These change how a study runs, never its scores.
resume: true  # false computes finished cells again
n_jobs: -1  # workers; -1 is one for each core that this process may use
scheduler: null  # a Dask scheduler's address, to run the cells on its workers
experiment: missfit  # in MLflow

hydra:
  # Finer than Hydra's own names, so that two sweeps can start in the same second.
  run: {dir: "outputs/${now:%Y-%m-%d_%H-%M-%S_%f}"}
  sweep: {dir: "${hydra.run.dir}", subdir: .}
  output_subdir: null
  job: {name: missfit}
