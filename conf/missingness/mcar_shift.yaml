# MCAR with another share of gaps at test time. `percentage` applies to the train half.
mask: {_target_: missfit.missingness.mcar}
test_percentage: 50
