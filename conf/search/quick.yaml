# A small space with short training, for a first look.
imputer_settings: {n_estimators: 50, max_steps: 400, steps: 1000}
imputer_grids:
  missforest: {}
  soft_impute: {}
  ppca: {}
  dae: {}
  gain: {}
plan:
  folds: 5
  repeats: 1
  early_dropping: true
  selectors:
    - {name: lasso, penalty: 0.1}
    - {name: ses, max_k: 2, alpha: 0.05}
  learners:
    - {name: ridge, penalty: [1, 30]}
    - {name: forest, trees: 100, min_leaf: 1}
    - {name: svm, kernel: rbf, cost: 1}
