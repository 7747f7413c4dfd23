# Bundled with scikit-learn; three cultivars. Credit: UCI; M. Forina and others.
loader: {_target_: sklearn.datasets.load_wine, as_frame: true, return_X_y: true}
