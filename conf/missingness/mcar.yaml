# Missing completely at random: each cell is lost independently.
mask: {_target_: missfit.missingness.mcar}
