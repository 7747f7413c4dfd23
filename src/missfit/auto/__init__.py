"""Whole fits: the estimators, what each effort tries, and the steps of one fit."""
