import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from missfit import MissfitError
from missfit.arrays import Sample
from missfit.auto.screening import DriftWatch, drift, screen
from missfit.store import load, save
from missfit.tables import Schema

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def screened(table, y, n_classes=2, grouped=False):
    table = pd.DataFrame(table)
    schema = Schema.infer(table).with_calendar()
    sample = Sample(schema.encode(table), schema.levels, np.asarray(y, float), n_classes)
    return screen(sample, schema, grouped=grouped, rows_without_target=0)


def noisy_labels(X, rng):
    return X[:, :3].sum(axis=1) - X[:, :3].sum(axis=1).mean() + rng.logistic(size=len(X)) > 0


def left_out(screening):
    return {column.name for column in screening.columns if column.left_out}


def test_row_ids_are_left_out_and_measurements_stay(rng):
    ids = {
        "a": np.arange(N),
        "b": rng.permutation(2 * N)[:N] + 5000,  # what a random half of a numbered table has
        "PatientID": rng.choice(10**8, N, replace=False),
        "who": [f"person {i}" for i in range(N)],
        "constant": np.ones(N),
    }
    measurements = {
        "cost": np.sort(rng.choice(np.arange(50_000, 900_000), N, replace=False)),
        "founded": np.arange(1600, 1600 + N),
        "day": np.arange(N),
        "weight": np.linspace(50, 90, N),
        "number_of_staff": rng.choice(10**5, N, replace=False),
        "acid": rng.choice(10**5, N, replace=False),
        "remark": [f"text {i}" if i % 2 else None for i in range(N)],
        "seen": pd.date_range("2020-01-01", periods=N),
    }
    screening, features, _ = screened(ids | measurements, rng.integers(2, size=N))
    assert left_out(screening) == set(ids)
    assert features.min() == len(ids)
    assert len(features) > len(measurements)  # the date's calendar columns
    assert screening.subject_ids == ()
    assert "'PatientID'" in screening.remarks()[0]


def test_a_table_of_nothing_but_ids_is_refused(rng):
    with pytest.raises(MissfitError, match="id only numbers"):
        screened({"id": np.arange(N)}, rng.integers(2, size=N))


@pytest.mark.parametrize("name", ["subject_id", "tree"])
def test_a_subjects_id_stays_and_is_named(rng, name):
    subject = np.repeat(np.arange(N // 4), 4)
    table = {
        name: subject,
        "pulse": rng.integers(50, 100, N),
        "born": rng.integers(1930, 2000, N // 4)[subject],
        "height": rng.normal(170, 9, N // 4)[subject],
    }
    table["fast"] = table["pulse"] > 80
    table["double"] = table["pulse"] * 2
    y = rng.integers(2, size=N // 4)[subject]
    screening, features, units = screened(table, y)
    assert screening.subject_ids == (name,)
    assert f"--group '{name}'" in screening.warnings()[-1]
    assert screening.leaks == ()
    assert len(features) == 6
    assert len(set(units)) > 0.95 * N  # a subject's rows are not copies
    assert screened(table, y, grouped=True)[0].subject_ids == ()


def latent_classes(rng, n_columns, n_classes, flips):
    prototypes = rng.integers(2, size=(n_classes, n_columns))
    return prototypes[rng.integers(n_classes, size=N)] ^ (rng.random((N, n_columns)) < flips)


COINCIDING = {
    "three binary": lambda rng: rng.integers(2, size=(N, 3)),
    "twelve binary": lambda rng: rng.integers(2, size=(N, 12)),
    "skewed": lambda rng: rng.random((N, 40)) < 0.03,
    "correlated": lambda rng: latent_classes(rng, 25, 2, 0.04),
    "clustered": lambda rng: latent_classes(rng, 30, 12, 0.02),
    "redundant": lambda rng: np.tile(rng.integers(2, size=(N, 4)), 4),
    "one-hot": lambda rng: np.hstack([np.eye(8)[rng.integers(8, size=N)] for _ in range(3)]),
    "one rounded": lambda rng: rng.normal(size=(N, 1)).round(2),
    "two rounded": lambda rng: rng.normal(size=(N, 2)).round(1),
    "mostly zero": lambda rng: rng.exponential(size=(N, 6)) * (rng.random((N, 6)) < 0.2),
}


@pytest.mark.parametrize("kind", COINCIDING)
@pytest.mark.parametrize("seed", range(3))
def test_rows_that_coincide_by_chance_are_ordinary_rows(kind, seed):
    rng = np.random.default_rng(seed)
    X = COINCIDING[kind](rng) * 1.0
    assert len(np.unique(X, axis=0)) < N
    # With the second target, equal rows always agree, as copies do.
    for y in (noisy_labels(X, rng), X[:, 0] > X[:, 0].mean()):
        assert screened(X, y)[0].copied_rows == 0


COPIED = {
    "continuous": lambda rng: rng.normal(size=(N, 3)),
    "with gaps": lambda rng: np.where(rng.random((N, 8)) < 0.2, np.nan, rng.normal(size=(N, 8))),
    "rounded": lambda rng: rng.normal(size=(N, 6)).round(1),
    "five levels": lambda rng: rng.integers(5, size=(N, 14)),
    "many binary": lambda rng: rng.integers(2, size=(N, 30)),
}


@pytest.mark.parametrize("kind", COPIED)
@pytest.mark.parametrize("n_copies", [1, 40, 2 * N])
def test_copies_share_a_unit(rng, kind, n_copies):
    record = rng.permutation(np.append(np.arange(N), rng.integers(N, size=n_copies)))
    screening, _, units = screened(COPIED[kind](rng)[record], rng.integers(2, size=N)[record])
    assert screening.copied_rows == n_copies
    np.testing.assert_array_equal(units, pd.factorize(record)[0])


@pytest.mark.parametrize("id_was_copied", [True, False])
def test_an_id_does_not_hide_copies(rng, id_was_copied):
    record = np.tile(np.arange(N), 2)
    table = pd.DataFrame(rng.normal(size=(N, 4))[record], columns=list("abcd"))
    table["id"] = record if id_was_copied else np.arange(2 * N)
    screening = screened(table, rng.integers(2, size=N)[record])[0]
    assert (screening.copied_rows, left_out(screening), screening.subject_ids) == (N, {"id"}, ())


@pytest.mark.parametrize("share", [0.5, 0.03])
def test_columns_that_give_the_target_away_are_named(rng, share):
    y = np.sort(rng.random(N) < share)
    table = {
        "honest": y + rng.normal(size=N),
        "sparse": np.where(rng.random(N) < 0.9, np.nan, rng.normal(size=N)),
        "sex": rng.choice(["f", "m"], N),
        "bill": np.where(rng.random(N) < 0.3, np.nan, 10 * y + rng.normal(size=N)),
        "ward": np.where(y, rng.choice(["a", "c"], N), rng.choice(["b", "d"], N)),
        "autopsy": np.where(y, rng.normal(size=N), np.nan),
    }
    leaks = {leak.column: leak.through for leak in screened(table, y)[0].leaks}
    assert leaks == {"bill": "values", "ward": "values", "autopsy": "gaps"}


def test_leaks_are_found_for_other_tasks(rng):
    code, value = rng.integers(4, size=N), rng.lognormal(size=N)
    table = {"code": code * 7 % 4, "log": np.log(value), "near": value * rng.lognormal(size=N)}
    assert [leak.column for leak in screened(table, code, 4)[0].leaks] == ["code"]
    assert [leak.column for leak in screened(table, value, 0)[0].leaks] == ["log"]


def test_an_easy_real_table_raises_no_alarm():
    screening, features, _ = screened(*load_breast_cancer(return_X_y=True))
    assert (screening.warnings(), screening.remarks(), len(features)) == ([], [], 30)


def test_gap_patterns_are_counted_and_stored(rng, tmp_path):
    X = rng.normal(size=(N, 3))
    X[:100, [0, 2]] = X[90:120, 1] = np.nan
    screening = screened(X, rng.integers(2, size=N))[0]
    patterns = {pattern.columns: pattern.n_rows for pattern in screening.patterns}
    assert patterns == {(): 280, (0, 2): 90, (1,): 20, (0, 1, 2): 10}
    assert [column.gap_share for column in screening.columns] == [0.25, 0.075, 0.25]
    save(screening, tmp_path)
    assert load(tmp_path) == screening


def test_drift_is_told_from_chance_and_adds_up_over_chunks(rng):
    def draw(gaps, levels):
        lab = np.where(rng.random(N) < gaps, np.nan, rng.normal(size=N))
        return pd.DataFrame({"lab": lab, "site": rng.choice(list(levels), N)})

    train = draw(0.2, "ab")
    screening, schema = screened(train, rng.integers(2, size=N))[0], Schema.infer(train)
    assert drift(screening, schema, schema.encode(draw(0.2, "ab"))) == []
    moved = schema.encode(draw(0.7, "abz"))
    assert drift(screening, schema, moved[:1]) == []
    gaps, unseen = drift(screening, schema, moved)
    assert "'lab' has gaps" in gaps
    assert "'site' has levels unseen" in unseen
    watch = DriftWatch(screening, schema)
    for chunk in np.array_split(moved, 7):
        watch.add(chunk)
    assert watch.sentences() == [gaps, unseen]
