# Missing not at random: a column tends to lose its own high values, or its low ones.
mask: {_target_: missfit.missingness.mnar, driver: self}
