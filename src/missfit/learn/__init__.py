"""Fits the learners, and the columns that they are given."""
