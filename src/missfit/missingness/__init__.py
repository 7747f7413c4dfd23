"""Simulated gaps. Each mechanism takes a table and returns a boolean mask of its shape."""

from missfit.missingness.mechanisms import label_driven, mar, mcar, mnar

__all__ = ["label_driven", "mar", "mcar", "mnar"]
