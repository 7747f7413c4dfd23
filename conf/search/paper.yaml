# The paper's space: with its 24 imputer settings, with and without indicators, 1,872 configurations.
# Arguments for every imputer that has them.
imputer_settings: {objective: published}
# Narrower grids than the imputers' own, by imputer name.
imputer_grids: {}
plan:
  folds: 10
  repeats: 4  # at most, and only as many as keep to the next line
  most_validated: 500  # rows, over all repeats; so tables of up to 250 training rows are repeated
  early_dropping: true
  # Beside no selection. A list is a grid.
  selectors:
    - {name: lasso, penalty: 0.1}
    - {name: ses, max_k: 2, alpha: 0.05}
  learners:
    - {name: ridge, encoding: normal, penalty: [0.3, 3, 30]}
    - {name: svm, encoding: normal, kernel: linear, cost: [0.1, 1]}
    - {name: svm, encoding: normal, kernel: polynomial, degree: [2, 3], cost: 1}
    - {name: svm, encoding: normal, kernel: rbf, cost: [1, 5]}
    - {name: tree, min_leaf: [5, 15]}
    - {name: forest, trees: 200, min_leaf: 1}
    - {name: forest, trees: 200, min_leaf: 3, max_features: 0.33}
