stages:
  check:
    desc: Refuse a key of params.yaml that no stage would read.
    cmd: missfit stage check
    params:
      - params.yaml:

  fetch:
    desc: Read each dataset from its source, and define its target.
    cmd: missfit stage fetch
    params: [study, dataset, exclude, overrides, data.folder]
    deps:
      - conf/dataset
      - conf/study
      - src/missfit/study/config
      - src/missfit/study/generated.py
      - src/missfit/study/run
      - src/missfit/tables
    outs: [data/tables]

  mask:
    desc: Draw the simulated gaps.
    cmd: missfit stage mask
    params: [study, dataset, exclude, overrides, seed, missingness, percentage]
    deps:
      - conf/config.yaml
      - conf/missingness
      - conf/study
      - data/tables
      - src/missfit/missingness.py
      - src/missfit/study/config
      - src/missfit/study/run
      - src/missfit/tables
    outs: [data/masks]

  automl:
    desc: Search each cell's train half, score the winners on its test half, and log to MLflow.
    cmd: missfit stage automl
    params: [study, dataset, exclude, overrides, seed, missingness, percentage, imputer, search]
    deps:
      - conf
      - data/masks
      - data/tables
      - src/missfit
    outs:
      - results/cells: {persist: true}  # so that a rerun can reuse cells from `dvc pull`
      - results/absent.csv
      - results/complete_scores.csv
      - results/imputer_times.csv
      - results/scores.csv
      - results/study.json
      - results/summary.csv
      - results/whole_search_scores.csv
    metrics:
      - results/metrics.json

  quality:
    desc: Compare filled values with the hidden ones, and describe each table.
    cmd: missfit stage quality
    params: [study, dataset, exclude, overrides, seed, missingness, percentage, imputer, search]
    deps:
      - conf
      - data/masks
      - data/tables
      - src/missfit
    outs:
      - results/imputation_quality.csv
      - results/meta_features.csv

  analyze:
    desc: Write the report.
    cmd: missfit stage analyze
    params: [study, exclude]
    deps:
      - results/absent.csv
      - results/complete_scores.csv
      - results/imputation_quality.csv
      - results/imputer_times.csv
      - results/meta_features.csv
      - results/scores.csv
      - results/whole_search_scores.csv
      - src/missfit/report
      - src/missfit/study/analysis
      - src/missfit/study/report
    outs: [results/report]

# So that `dvc params diff` shows a change to an option.
params:
  - conf

plots:
  - Score by imputer:
      template: bar_horizontal_sorted
      x: score
      y: {results/summary.csv: name}
      x_label: mean hold-out score
      y_label: imputer
  - Time by imputer:
      template: bar_horizontal_sorted
      x: fit_seconds
      y: {results/summary.csv: name}
      x_label: mean seconds for one fit
      y_label: imputer
