# The paper's space: with its 24 imputer settings, with and without indicators, 2,016 configurations.
# Arguments for every imputer that has them.
imputer_settings: {objective: published}
# Narrower grids than the imputers' own, by imputer name.
imputer_grids: {}
plan:
  folds: 10
  repeats: 1
  early_dropping: true
  # Beside no selection. A list is a grid.
  selectors:
    - {name: lasso, penalty: 0.1}
    - {name: ses, max_k: 2, alpha: 0.05}
  learners:
    - {name: ridge, penalty: [0.1, 1, 10, 100]}
    - {name: tree, min_leaf: 5}
    - {name: forest, trees: 250, min_leaf: [1, 3]}
    - {name: svm, kernel: linear, cost: [0.1, 1]}
    - {name: svm, kernel: polynomial, degree: [2, 3], cost: 1}
    - {name: svm, kernel: rbf, cost: [1, 3, 10]}
