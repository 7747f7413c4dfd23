"""Feature selection: the Lasso, and SES with its equivalent features."""

from missfit.select.lasso import lasso_select
from missfit.select.selection import Selection
from missfit.select.selectors import LassoSelector, SESSelector
from missfit.select.ses import ses_select

__all__ = ["LassoSelector", "SESSelector", "Selection", "lasso_select", "ses_select"]
