"""Importing this registers every filler with the store, and loads no training code."""

from missfit.impute.constant_filler import ConstantFiller

__all__ = ["ConstantFiller"]
