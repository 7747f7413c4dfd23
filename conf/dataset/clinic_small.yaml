# As `clinic`, with few patients.
loader: {_target_: missfit.study.generated.clinic, n_rows: 120, gaps: 0.3, informative: 0.5, random_state: 4}
