# Missing at random, through the drivers' magnitudes and products.
mask: {_target_: missfit.missingness.mar, nonlinear: true}
