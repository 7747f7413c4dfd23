# As `clinic`, without gaps.
loader: {_target_: missfit.study.generated.clinic, n_rows: 300, gaps: 0.0, random_state: 6}
