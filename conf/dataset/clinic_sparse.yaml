# As `clinic`, with half of all tests skipped.
loader: {_target_: missfit.study.generated.clinic, n_rows: 300, gaps: 0.5, informative: 0.5, random_state: 3}
