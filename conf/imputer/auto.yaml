label: AUTO
estimator: {_target_: missfit.impute.AutoImputer}
grid: {}
