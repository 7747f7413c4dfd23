"""Feature selection: the Lasso, and SES with its equivalent features."""

from typing import TYPE_CHECKING

from missfit._lazy import lazy_exports
from missfit.select.selection import Selection

if TYPE_CHECKING:
    from missfit.select.lasso import lasso_select
    from missfit.select.selectors import LassoSelector, SESSelector
    from missfit.select.ses import ses_select

__all__ = ["LassoSelector", "SESSelector", "Selection", "lasso_select", "ses_select"]

__getattr__ = lazy_exports(
    __name__,
    {
        "LassoSelector": "selectors",
        "SESSelector": "selectors",
        "lasso_select": "lasso",
        "ses_select": "ses",
    },
)
