label: KNN
estimator: {_target_: missfit.impute.KNNImputer}
grid: {n_neighbors: [5, 15]}
