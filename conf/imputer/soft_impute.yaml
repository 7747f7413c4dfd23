label: SOFT
estimator: {_target_: missfit.impute.SoftImputer}
grid: {variance_explained: [0.5, 0.7, 0.9]}
