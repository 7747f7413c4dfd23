# Bundled with scikit-learn; three species. Credit: R. A. Fisher (1936).
loader: {_target_: sklearn.datasets.load_iris, as_frame: true, return_X_y: true}
