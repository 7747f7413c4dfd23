# Only learners that take gaps, so that `native` and the imputers meet on equal terms.
defaults: [quick, _self_]
plan:
  selectors: []
  learners:
    - {name: forest, trees: 100, min_leaf: 3, max_features: 0.33}
    - {name: boosting, rounds: [40, 100], rate: 0.08, leaves: 8}
