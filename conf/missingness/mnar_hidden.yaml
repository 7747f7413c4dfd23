# Missing not at random: the columns that drive the gaps are themselves lost.
mask: {_target_: missfit.missingness.mnar, driver: hidden}
