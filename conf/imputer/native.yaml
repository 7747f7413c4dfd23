# No imputation: only learners that take gaps themselves.
label: NATIVE
estimator: null
grid: {}
