"""The search: the space of configurations, folds, the executor and the refit."""
