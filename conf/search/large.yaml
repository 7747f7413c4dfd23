# Stronger learners than the paper's, and imputers at one setting each, for up to 10,000 rows.
imputer_settings: {objective: published, n_estimators: 100, max_steps: 15000, most_rows: 2000}
imputer_grids: {missforest: {}, soft_impute: {}, ppca: {}, dae: {}, gain: {}}
plan:
  folds: 3
  repeats: 1
  early_dropping: true
  hidden_percentage: 10  # of the known values, to score the fills of a table's own gaps by
  native_fills_where_needed: true  # the network reads a gap as the mean, beside its indicator
  selectors: []
  learners:
    - {name: boosting, rounds: 1000, stops_early: true, rate: 0.06, leaves: 16, min_leaf: 10, bins: 255}
    - {name: network, members: 1, epochs: 20, dropout: 0.1, decay: 2.0}
