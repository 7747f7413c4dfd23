label: GAIN
estimator: {_target_: missfit.impute.GAINImputer}
grid: {alpha: [0.1, 1, 10], hint_rate: [0.5, 0.9]}
