"""The promises that every imputer keeps, as a check that its author can call."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from missfit.errors import MissfitError
from missfit.impute.base import BaseImputer
from missfit.impute.external import ExternalImputer


def check_imputer(imputer: Any) -> None:
    """Raise a `MissfitError` that lists each promise that `imputer` breaks.

    It may be a `BaseImputer`, or any scikit-learn transformer, which is checked as a study uses
    it: inside an `ExternalImputer`. Fix its `random_state`, and make it quick to fit.

    >>> from sklearn.impute import SimpleImputer
    >>> check_imputer(SimpleImputer(strategy="median"))
    """
    adapted = imputer if isinstance(imputer, BaseImputer) else ExternalImputer(imputer)
    broken = {}
    for promise in PROMISES:
        try:
            promise(clone(adapted).set_params(add_indicator=False), _table(60, 0), _table(12, 1))
        except Exception as error:
            broken[promise.__name__.strip("_").replace("_", " ")] = error
    if broken:
        lines = "".join(f"\n- {name}: {type(e).__name__}: {e}" for name, e in broken.items())
        raise MissfitError(
            f"{type(imputer).__name__} breaks the imputer contract:{lines}"
        ) from next(iter(broken.values()))


def _table(n_rows: int, seed: int) -> pd.DataFrame:
    """Related numbers and categories under an unsorted index. All but `complete` have gaps."""
    random = np.random.default_rng(seed)
    size = random.normal(size=n_rows)
    table = pd.DataFrame(
        {
            "height": 170 + 10 * size + random.normal(size=n_rows),
            "dose": np.exp(size / 2 + random.normal(size=n_rows) / 4),
            "build": pd.cut(size, [-9, -0.5, 0.5, 9], labels=["slight", "medium", "large"]),
            "ward": np.where(size + random.normal(size=n_rows) > 0, "north", "south"),
        },
        index=random.permutation(n_rows) + 100,
    )
    return table.mask(random.random(table.shape) < 0.25).assign(complete=size + 1)


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _filled(imputer: BaseImputer, table: pd.DataFrame) -> pd.DataFrame:
    """Transform, and check what holds of every result."""
    before = table.copy(deep=True)
    result = imputer.transform(table)
    _require(table.equals(before), "transform changed its input")
    _require(result.index.equals(table.index), "the index changed")
    _require(set(result.columns) == set(table.columns), "the columns changed")
    _require(result.notna().all(axis=None), "a gap is left")
    for label, cells in table.items():
        observed = cells.notna()
        _require(result[label].dtype == cells.dtype, f"the type of {label!r} changed")
        same = result[label][observed].tolist() == cells[observed].tolist()
        _require(same, f"an observed cell of {label!r} changed")
    return result


def _require_alike(one: pd.DataFrame, other: pd.DataFrame) -> None:
    pd.testing.assert_frame_equal(one, other, rtol=1e-7)


def _fills_only_the_gaps(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    before = train.copy(deep=True)
    imputer.fit(train)
    _require(train.equals(before), "fit changed its input")
    _filled(imputer, train)
    _filled(imputer, new)


def _same_seed_same_result(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    first = imputer.fit(train).transform(new)
    _require_alike(imputer.transform(new), first)
    _require_alike(clone(imputer).fit(train).transform(new), first)


def _survives_pickling(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    copy = pickle.loads(pickle.dumps(imputer.fit(train)))
    _require_alike(copy.transform(new), imputer.transform(new))


def _fills_a_row_alike_alone(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    together = imputer.fit(train).transform(new)
    _require_alike(pd.concat(imputer.transform(new.loc[[row]]) for row in new.index), together)


def _takes_reordered_columns(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    _require_alike(_filled(imputer.fit(train), new.iloc[:, ::-1]), imputer.transform(new))


def _takes_surprising_rows(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    """An empty row, an unseen level, and a gap in a column that was complete."""
    new.iloc[0] = np.nan
    new.loc[new.index[1], ["ward", "complete"]] = ["east", np.nan]
    _filled(imputer.fit(train), new)


def _keeps_empty_columns(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    train = train.assign(height=np.nan, dose=2.5)
    _filled(imputer.fit(train), train)
    _filled(imputer, new)


def _takes_nullable_types(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    train = train.assign(height=train.height.round(), flag=(train.dose > 1).mask(train.dose.isna()))
    for backend in ("numpy_nullable", "pyarrow"):
        table = train.convert_dtypes(dtype_backend=backend)
        _filled(imputer.fit(table), table)


def _fits_a_handful_of_rows(imputer: BaseImputer, train: pd.DataFrame, new: pd.DataFrame) -> None:
    _filled(imputer.fit(pd.concat([train.dropna()[:2], train[:2]], ignore_index=True)), new)


PROMISES: tuple[Callable[[BaseImputer, pd.DataFrame, pd.DataFrame], None], ...] = (
    _fills_only_the_gaps,
    _same_seed_same_result,
    _survives_pickling,
    _fills_a_row_alike_alone,
    _takes_reordered_columns,
    _takes_surprising_rows,
    _keeps_empty_columns,
    _takes_nullable_types,
    _fits_a_handful_of_rows,
)
