# Each part takes the keys of the params.yaml at the repository's root. Folders start from there.
parts:
  paper:
    study: paper
    exclude: [stress]
    data: {folder: tables/paper}
  seeds:  # the first seed's cells are those of `paper`, and come from the resume cache
    study: real
    exclude: [stress]
    overrides: [study.repeats=5]
    data: {folder: tables/paper}
  extended:
    study: extended
    imputer: [mean_mode, native, missforest, ppca, dae]
    missingness: [mcar, mar_nonlinear, mnar]
    overrides:
      - study.designs.simulated.datasets=[Australian,boston,parkinsons,stock,zoo,breast_cancer,diabetes_binary,clinic_complete]
    data: {folder: tables/paper}
  large:
    study: large
    data: {folder: tables/large}

# For every part. Changing these reruns none.
workers:
  n_jobs: -1
  scheduler: null
