label: ITER
estimator: {_target_: missfit.impute.IterativeImputer}
grid: {}
