label: MF
estimator: {_target_: missfit.impute.MissForestImputer}
grid: {max_depth: [20, 30]}
