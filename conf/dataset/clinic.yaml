# Generated patients with numbers, categories and gaps: tests are skipped for those who look well.
loader: {_target_: missfit.study.generated.clinic, n_rows: 300, gaps: 0.2, informative: 1.0, random_state: 1}
