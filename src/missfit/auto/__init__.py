"""Whole fits: the estimators, the saved model, and one cell of the study."""
