# Missing at random in the strict sense: the driving columns stay whole.
mask: {_target_: missfit.missingness.mar, observed: 0.3}
