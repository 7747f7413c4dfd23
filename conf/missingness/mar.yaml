# Missing at random as in the paper: up to 12 other columns, with gaps too, drive a column's gaps.
mask: {_target_: missfit.missingness.mar, n_drivers: 12}
