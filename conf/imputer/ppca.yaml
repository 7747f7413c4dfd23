label: PPCA
estimator: {_target_: missfit.impute.PPCAImputer}
grid: {variance_explained: [0.5, 0.7, 0.9]}
