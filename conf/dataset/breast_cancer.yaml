# Bundled with scikit-learn. Credit: UCI; W. H. Wolberg, W. N. Street and O. L. Mangasarian.
loader: {_target_: sklearn.datasets.load_breast_cancer, as_frame: true, return_X_y: true}
