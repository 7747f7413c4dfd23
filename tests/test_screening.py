import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import missfit.model.model  # noqa: F401  (makes a screening storable)
from missfit import MissfitError
from missfit.auto.problem import Problem
from missfit.model.folder import load, save
from missfit.screening import Overrules, ShiftWatch
from missfit.screening.shift import Familiar
from missfit.tables import ReadOptions, Target

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def problem_of(table, y, n_classes=2, options=None, **overrules):
    target = Target.infer(y, "classification" if n_classes else "regression")
    return Problem.of(pd.DataFrame(table), y, target, Overrules(**overrules), options)


def screened(table, y, n_classes=2, **overrules):
    problem = problem_of(table, y, n_classes, **overrules)
    return problem.screening, problem.schema.names, problem.units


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
    assert features == (*measurements, "seen (month)", "seen (weekday)")
    assert screening.subject_ids == ()
    assert "'PatientID'" in screening.remarks()[0]


def test_a_table_of_nothing_but_ids_is_refused(rng):
    with pytest.raises(MissfitError, match="id only numbers"):
        screened({"id": np.arange(N)}, rng.integers(2, size=N))


def visits(rng, name, spell=int):
    subject = np.repeat(np.arange(N // 4), 4)
    table = {
        name: list(map(spell, subject)),
        "pulse": rng.integers(50, 100, N),
        "born": rng.integers(1930, 2000, N // 4)[subject],
        "income": rng.integers(20_000, 90_000, N // 4)[subject],
        "height": rng.normal(170, 9, N // 4)[subject],
    }
    table |= {"fast": table["pulse"] > 80, "double": table["pulse"] * 2}
    return pd.DataFrame(table), subject


@pytest.mark.parametrize("spell", [int, "P{}".format])
@pytest.mark.parametrize(("name", "fixed_target"), [("PatientID", False), ("who", True)])
def test_a_subjects_id_groups_the_folds_and_is_no_feature(rng, name, fixed_target, spell):
    table, subject = visits(rng, name, spell)
    table["surname"] = [f"Name{7 * number % 101}" for number in subject]
    y = rng.integers(2, size=N)[subject if fixed_target else slice(None)]
    order = rng.permutation(N)
    screening, features, units = screened(table.iloc[order], y[order])
    assert set(table) - set(features) == {name, "surname"}
    np.testing.assert_array_equal(pd.factorize(units)[0], pd.factorize(subject[order])[0])
    assert "--feature" in screening.decisions()[0]
    assert (screening.leaks, screening.subject_ids) == ((), ())


def test_a_kept_or_doubtful_id_stays_a_feature_and_has_folds_of_its_own(rng):
    for name, overrules in (("patient", {"features": ("patient",)}), ("loan_id", {}), ("k", {})):
        problem = problem_of(visits(rng, name)[0], rng.integers(2, size=N), **overrules)
        assert problem.screening.subject_ids == (name,)
        assert {name, f"{name} (level)"} <= set(problem.schema.names)
        assert (len(set(problem.units)), len(set(problem.doubtful_units))) == (N, N // 4)


@pytest.mark.parametrize("name", ["Suburb", "MGR_ID", "store", "postcode"])
def test_places_shops_and_managers_are_plain_features(rng, name):
    table, subject = visits(rng, name, "c{}".format)
    screening, features, units = screened(table, rng.normal(size=N) + subject % 7, 0)
    assert (name in features, len(set(units)), screening.subject_ids) == (True, N, ())


def test_counts_and_school_subjects_are_no_subjects(rng):
    table = {"child": rng.poisson(2, N) ** 2, "subject": rng.choice(list("abcdefghijkl"), N)}
    assert screened(table, rng.integers(2, size=N))[1] == ("child", "subject")


def test_subjects_who_return_in_every_period_do_not_block_forward_folds(rng):
    table = visits(rng, "patient_id")[0].assign(wave=np.tile(np.arange(4), N // 4))
    screening, features, units = screened(table, rng.integers(2, size=N), time="wave")
    assert ("patient_id" in features, len(set(units))) == (False, N)
    assert "censoring is not handled" in screening.warnings()[-1]


def test_columns_are_not_ids_for_being_all_that_tells_rows_apart(rng):
    town, weight = rng.integers(12, size=120), rng.integers(50, 100, 150)
    towns = {"town": [f"t{t}" for t in town], "region": town % 2}
    assert screened(towns, town + rng.normal(size=120), 0)[1] == ("town", "region")
    assert screened({"weight": weight}, weight > 75)[1] == ("weight",)


def test_no_id_or_text_is_stored_unless_it_is_asked_for(rng):
    table = pd.DataFrame(
        {
            "note": [f"seen on ward {i} today" for i in range(N)],
            "email": [f"u{i}@example.org" if i % 2 else None for i in range(N)],
            "job": [f"job{i if i < 100 else i % 5}" for i in range(N)],
            "x": rng.normal(size=N),
        }
    )
    y = rng.integers(2, size=N)
    problem = problem_of(table, y)
    assert [len(column.levels) for column in problem.schema.columns] == [0, 0, 5, 0] + [0] * 17
    np.testing.assert_array_equal(np.isnan(problem.sample.X[:, 1]), table.email.isna())
    assert "Read as text: 'note'" in problem.screening.remarks()[0]
    forced = problem_of(table, y, features=("note",), drop=("x", "email")).schema
    assert (forced.names[:2], len(forced.columns[0].levels)) == (("note", "job"), N)


def test_a_code_is_a_gap_that_the_model_still_tells_from_other_gaps(rng):
    gain, dose = rng.integers(0, 9000, N) * 1.0, rng.normal(5, 1, N)
    gain[:9], gain[9:20], dose[:30] = 99_999, np.nan, -9
    table, y = {"gain": gain, "dose": dose}, rng.integers(2, size=N)
    problem = problem_of(table, y)
    assert problem.schema.names == ("gain", "dose", "gain (code)")
    assert np.isnan(problem.sample.X).sum(axis=0).tolist() == [20, 30, 0]
    np.testing.assert_array_equal(problem.sample.X[:, 2], gain == 99_999)
    assert "99999 in 'gain'; -9 in 'dose'. --not-gap" in problem.screening.decisions()[0]
    np.testing.assert_array_equal(problem.schema.encode([[99_999, 4]]), [[np.nan, 4, 1]])
    spared = problem_of(table, y, options=ReadOptions(not_gaps=["gain=99999"]))
    assert np.isnan(spared.sample.X).sum(axis=0).tolist() == [11, 30]


def test_zeros_far_below_a_measurement_stay_and_are_named(rng):
    table = {"bmi": rng.normal(28, 3, N), "spent": rng.lognormal(size=N)}
    problem = problem_of(pd.DataFrame(table).mask(rng.random((N, 2)) < 0.1, 0), np.arange(N) % 2)
    assert not np.isnan(problem.sample.X).any()
    assert "of 'bmi'. They" in problem.screening.decisions()[0]
    assert "--gap bmi=0" in problem.screening.decisions()[0]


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
    problem = problem_of(train, rng.integers(2, size=N))
    familiar, schema = Familiar.of(problem.screening, problem.schema), problem.schema
    assert ShiftWatch(familiar).add(schema.encode(draw(0.2, "ab"))).sentences() == []
    moved = schema.encode(draw(0.7, "abz"))
    assert ShiftWatch(familiar).add(moved[:1]).sentences() == []
    gaps, unseen = ShiftWatch(familiar).add(moved).sentences()
    assert "'lab' has gaps" in gaps
    assert "'site' has levels unseen" in unseen
    watch = ShiftWatch(familiar)
    for chunk in np.array_split(moved, 7):
        watch.add(chunk)
    assert watch.sentences() == [gaps, unseen]


def test_another_unit_is_a_shift_but_later_dates_years_and_counters_are_not(rng):
    def draw(start):
        steps = start + rng.integers(300, size=N)
        return pd.DataFrame(
            {
                "creatinine": rng.lognormal(4.5, 0.5, N),
                "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "D"),
                "built": 2000 + steps // 60,
                "week": steps // 7,
                "total": np.sort(steps) * 1.5,
            }
        )

    problem = problem_of(draw(0), rng.integers(2, size=N))
    familiar, later = Familiar.of(problem.screening, problem.schema), draw(1000)
    assert ShiftWatch(familiar).add(problem.schema.encode(later)).sentences() == []
    for factor in (1 / 88, 88):
        X = problem.schema.encode(later.assign(creatinine=later.creatinine * factor))
        assert "'creatinine'" in "".join(ShiftWatch(familiar).add(X).reasons_to_refuse())
        few = ShiftWatch(familiar).add(X[:19])
        assert (few.reasons_to_refuse(), len(few.sentences())) == ([], 1)
        assert ShiftWatch(familiar).remarks(X[:1]) == [
            "Column 'creatinine' is far outside its training range."
        ]
