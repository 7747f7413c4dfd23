# As `clinic`, but tests are skipped at random.
loader: {_target_: missfit.study.generated.clinic, n_rows: 300, gaps: 0.2, informative: 0.0, random_state: 2}
