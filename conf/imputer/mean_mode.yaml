label: MM
estimator: {_target_: missfit.impute.MeanModeImputer}
grid: {}
