# As `clinic`, with few gaps.
loader: {_target_: missfit.study.generated.clinic, n_rows: 200, gaps: 0.05, informative: 0.5, random_state: 5}
