"""What the report calls imputers, mechanisms and measures, and how it spells them out."""

import re
from collections.abc import Mapping, Sequence

from missfit.report.page import imputer_key

METRIC_MEANINGS = {
    "auc": "the area under the ROC curve, where 0.5 is chance and 1 is perfect",
    "accuracy": "the share of rows that are classed rightly",
    "f1": "the harmonic mean of precision and recall",
    "r2": "the share of the target's variance that is explained, where 1 is perfect",
}
COST_NAMES = {"fit_seconds": "time", "imputer_size_bytes": "size"}
MEASURE_NAMES = {
    "r2": "R² of filled numbers",
    "accuracy": "accuracy of filled categories",
    "energy_distance": "energy distance",
}
# By `imputer_key`.
IMPUTER_MEANINGS = {
    "mm": "mean/mode",
    "mf": "MissForest",
    "soft": "SoftImpute",
    "ppca": "probabilistic PCA",
    "dae": "denoising autoencoder",
    "gain": "adversarial network",
    "knn": "nearest neighbours",
    "iter": "iterative regression",
    "auto": "missfit's default imputer",
    "native": "no imputation",
    "dae_masked": "our variant, not the paper's DAE",
    "gain_masked": "our variant, not the paper's GAIN",
    "ppca_regularised": "our variant, not the paper's PPCA",
}
MECHANISM_TITLES = {"native": "Real gaps", "complete": "No gaps"}
ACRONYMS = {
    "mcar": "missing completely at random",
    "mar": "missing at random",
    "mnar": "missing not at random",
}
MECHANISM_MEANINGS = {
    "native": "the missing values that the datasets came with",
    "complete": "that no value is missing",
    "mcar": "chance alone removes a value",
    "mcar_shift": "the test rows lose another share than the training rows",
    "mar": "other columns decide which values are removed",
    "mar_nonlinear": "other columns' sizes and products decide which values are removed",
    "mar_strict": "columns without gaps decide which values are removed",
    "mnar": "a value itself decides whether it is removed",
    "mnar_hidden": "columns that are then dropped decide which values are removed",
    "label_driven": "that the target decides which values are removed",
}


def explained_imputer(label: str) -> str:
    meaning = IMPUTER_MEANINGS.get(imputer_key(label))
    return f"{label} ({meaning})" if meaning else label


def mechanism_meaning(mechanism: str) -> str:
    """Empty for a user's own mechanism, unless its name holds one of the acronyms."""
    name = mechanism.lower()
    spelt = [ACRONYMS[word] for word in re.split(r"[\W_]", name) if word in ACRONYMS]
    return ": ".join(filter(None, [*spelt[:1], MECHANISM_MEANINGS.get(name)]))


def setting_name(setting: str, settings: Sequence[str]) -> str:
    """A key's last part, unless another of `settings` ends alike."""
    last = setting.rpartition(".")[2]
    return last if sum(each.rpartition(".")[2] == last for each in settings) == 1 else setting


def scenario_title(mechanism: str, values: Mapping[str, str]) -> str:
    words = re.sub(r"\bm[cn]?ar\b", lambda name: name[0].upper(), mechanism.replace("_", " "))
    title = MECHANISM_TITLES.get(mechanism) or words[:1].upper() + words[1:]
    given = [f"{setting_name(name, [*values])}={value}" for name, value in values.items() if value]
    return ", ".join([title, *given])
