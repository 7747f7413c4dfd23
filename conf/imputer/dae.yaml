label: DAE
estimator: {_target_: missfit.impute.DAEImputer}
grid: {dropout: [0.25, 0.4, 0.5], theta: [5, 7, 10]}
