# Bundled with scikit-learn. Credit: B. Efron, T. Hastie, I. Johnstone and R. Tibshirani (2004).
loader: {_target_: sklearn.datasets.load_diabetes, as_frame: true, return_X_y: true}
task: regression
