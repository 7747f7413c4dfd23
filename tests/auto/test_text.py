import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score

from missfit import AutoClassifier, load
from missfit.model.text import Grams

pytestmark = pytest.mark.filterwarnings("ignore::missfit.MissfitWarning")


def notes(n_rows, seed, telling=True):
    random = np.random.default_rng(seed)
    words = ["".join(word) for word in np.random.default_rng(0).choice(list("abcdefghik"), (80, 6))]
    y = random.integers(2, size=n_rows)
    said = np.where((y == 1) if telling else random.random(n_rows) < 0.5, "Feverish", "calm")
    texts = [" ".join(random.permutation([*random.choice(words, 4), word])) for word in said]
    return pd.DataFrame({"note": texts, "x": random.normal(size=n_rows)}), y


def test_grams_are_those_that_scikit_learn_counts():
    texts = pd.Series(["Senior engineer, II", "señor ENGINEER", None, "Senior engineer, II"])
    grams = Grams.of(texts)
    assert grams.of_row.tolist() == [0, 1, 2, 0]
    runs = CountVectorizer(analyzer="char", ngram_range=(3, 4)).build_analyzer()
    assert np.diff(grams.starts)[0] == len(
        {*runs(" senior engineer ii "), " senior ", " engineer "}
    )
    first, second = (set(grams.buckets[slice(*grams.starts[t : t + 2])]) for t in (0, 1))
    assert len(first & second) == len({*runs("or engineer "), " engineer "} | {" se"})


def test_text_is_learned_and_no_phrase_is_saved(tmp_path):
    table, y = notes(200, 0)
    AutoClassifier("quick", n_jobs=1).fit(table, y).save(tmp_path)
    model, (new, y_new) = load(tmp_path), notes(200, 1)
    new.loc[0, "note"] = None
    shares = model.predict_proba(new)
    assert roc_auc_score(y_new, shares[:, 1]) > 0.98
    np.testing.assert_allclose(model.predict_proba(new[5:6]), shares[5:6], atol=1e-9)
    assert model.predict(new[["x"]], absent=["note"]).shape == (200,)
    saved = b"".join(path.read_bytes() for path in tmp_path.iterdir()).lower()
    assert not any(word.lower().encode() in saved for word in " ".join(table.note[:9]).split())


def test_text_that_says_nothing_does_not_flatter_the_estimate():
    assert AutoClassifier("quick", n_jobs=1).fit(*notes(300, 0, False)).estimate_.value < 0.6


def test_text_overrules_the_guess():
    table, y = notes(120, 0)
    table["note"] = table.note.str.replace(" ", "")
    assert "note" not in AutoClassifier("quick", n_jobs=1).fit(table, y).required_features_
    assert AutoClassifier("quick", text=["note"], n_jobs=1).fit(table, y).estimate_.value > 0.95
