# Gaps that share a cause with the label.
mask: {_target_: missfit.missingness.label_driven}
