import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from missfit.impute import IMPUTERS
from missfit.model.findings import Comparison
from missfit.model.model import Model
from missfit.report.model import WAYS, write_model_report
from missfit.report.model_text import verdict_sentences
from missfit.report.study import write_study_report
from missfit.study.generated import clinic
from missfit.study.run.results import read_result
from tests.study.analysis.studies import made_up, saved, swept

TESTS = Path(__file__).parents[1]
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = ["<img src=x onerror=alert(1)>", "</svg><script>1</script>", "$x^2$ {{7*7}}", "_a&amp;<b>"]


@pytest.fixture(scope="module")
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()


def assert_legible(page, least_pixels=9):
    """At desktop and phone widths, nothing overflows and no figure is shrunk to small print."""
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert not re.search(r"[-−]0(\.0+)?(?![.,\d])|\bnan\b|\binf\b", page.inner_text("main"))
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        edges = "tables => tables.map(each => each.getBoundingClientRect().right)"
        assert max(page.locator("table").evaluate_all(edges)) <= width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        heights = page.locator("svg text").evaluate_all(
            "texts => texts.map(t => parseFloat(getComputedStyle(t).fontSize) * t.ownerSVGElement"
            ".getScreenCTM().a)"
        )
        assert min(heights, default=least_pixels) >= least_pixels


def test_the_report_is_whole_and_needs_no_other_file(page, fitted, patients):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((fitted.model / "report.html").as_uri())
    assert len(requests) == 1
    assert page.locator("figure svg").count() == 7
    opening = page.inner_text("main")
    assert opening.splitlines()[2].startswith("Expected AUC")
    for part in ("Recommended", "takes missing values", "above a probability of 0.5"):
        assert part in opening
    assert not page.locator("table:visible").count()
    assert_legible(page)
    text = page.inner_text("main")
    for part in (
        "Brier",
        "NPV",
        "with a gap",
        "AUC without it",
        "rises with it",
        "A yes/no column",
    ):
        assert part in text
    assert "lower where it is missing" in page.inner_text(".effects section:has-text('troponin')")
    assert all(name in text for name in patients.columns[:-1])
    assert not set(patients.patient_id) & set(text.split())


def test_every_imputer_is_explained():
    assert set(WAYS) == {*IMPUTERS, "native", "indicators"}


@pytest.mark.parametrize("source", ["auto/model_v1", "study/result_v1.zip"])
def test_older_models_and_a_studys_get_both_reports(page, missfit, tmp_path, source):
    folder, rows = TESTS / source, TESTS / "auto/model_v1/expected.csv"
    flags = ["--target", "prediction"]
    if folder.is_file():
        read_result(folder).extract(tmp_path)
        folder, rows, flags = tmp_path / "model", tmp_path / "rows.csv", []
        pd.concat(clinic(60), axis=1).to_csv(rows, index=False)
    page.goto(write_model_report(Model.load(folder), tmp_path / "r.html").as_uri())
    assert "was not trained for gaps" in page.inner_text("main")
    assert_legible(page)
    assert missfit("evaluate", folder, rows, *flags, "--out", tmp_path / "new").code == 0
    page.goto((tmp_path / "new" / "report.html").as_uri())
    assert "On these rows: AUC" in page.inner_text(".answer")
    assert_legible(page)


def test_markup_in_names_and_values_stays_text(page, quick_fit, missfit):
    rng = np.random.default_rng(0)
    code = rng.integers(3, size=60)
    leak = [MARKUP[1], *(code[1:] + rng.normal(0, 0.01, 59))]
    sparse = np.where(rng.random(60) < 0.2, np.nan, code + rng.normal(size=60))
    table = pd.DataFrame(zip(leak, sparse, rng.random(60), np.take(MARKUP, code + 1), strict=True))
    assert quick_fit(table.set_axis(MARKUP, axis=1), MARKUP[3]).code == 0
    page.goto(Path("model/report.html").resolve().as_uri())
    assert page.locator("script, img, b").count() == 0
    assert MARKUP[3] in page.inner_text("h1")
    assert MARKUP[0] in page.inner_text(".warning")
    assert set(MARKUP[2:]) <= set(page.locator("svg text").all_text_contents())
    assert_legible(page)
    assert set(MARKUP[:3]) <= set(page.locator("td").all_inner_texts())
    assert missfit("evaluate", "model", "table.csv", "--by", MARKUP[3], "--out", "new").code == 0
    page.goto(Path("new/report.html").resolve().as_uri())
    assert page.locator("script, img, b").count() == 0
    assert_legible(page)
    assert all(each in page.inner_text("main") for each in MARKUP)


def test_three_hundred_columns_stay_legible(page, fitted, tmp_path):
    model = Model.load(fitted.model)
    findings, names = model.findings, [f"{'long_name_' * 6}{j}" for j in range(300)]
    columns = tuple(replace(findings.screening.columns[5], name=name) for name in names)
    findings = replace(
        findings,
        screening=replace(findings.screening, columns=columns),
        diagnostics=replace(findings.diagnostics, importance=dict.fromkeys(names, 1 / 300)),
    )
    page.goto(write_model_report(replace(model, findings=findings), tmp_path / "r.html").as_uri())
    assert page.evaluate("document.documentElement.scrollHeight") < 3000
    assert_legible(page)
    assert page.locator(".fold:has-text('How each column was read') tbody tr").count() == 300


@pytest.mark.parametrize(
    ("decisions", "start"),
    [
        (["not worth it", "not worth it"], "Imputation is not worth it"),
        (["not worth it", "can't tell"], "Can't tell if"),
        (["worth it", "can't tell"], "Imputation is worth it: PPCA has"),
        ([], "No verdict"),
    ],
)
def test_the_verdicts_sentence_follows_the_decisions(fitted, decisions, start):
    findings = Model.load(fitted.model).findings
    lines = [
        Comparison(name, gain, 0.0, 0.1, decision, 1.0, 1.0, 1)
        for name, gain, decision in zip(("ppca", "dae"), (0.02, 0.03), decisions, strict=False)
    ]
    assert verdict_sentences(replace(findings, verdict=tuple(lines)))[0].startswith(start)


def test_a_table_without_gaps_says_so(quick_fit, patients):
    ran = quick_fit(patients[["age", "sex", "readmitted"]][:60], "readmitted")
    assert "no gaps, so no imputer was compared" in ran.out
    assert "The table has no gaps" in Path("model/report.html").read_text()


def test_a_studys_report_hides_nothing_on_a_phone(page, tmp_path):
    leads = {"MM": 0, "ppca_regularised": 0.01, MARKUP[0]: -0.01, "NATIVE": 0}
    study = made_up(5, gaps=[("mar_nonlinear", 25)], leads=leads)
    study = swept(study, "missingness.mask.n_drivers", {1: 0, MARKUP[1]: 0.01})
    page.goto(write_study_report(out=tmp_path / "out", **saved(tmp_path, study)).as_uri())
    assert page.locator("script, img, b").count() == 0
    assert_legible(page, least_pixels=11)
    hidden = """() => [...document.querySelectorAll('svg text, td, figure svg')].filter(each => {
        const inner = each.getBoundingClientRect();
        const outer = each.parentElement.closest('svg, section, main').getBoundingClientRect();
        return inner.left < outer.left - 1 || inner.right > outer.right + 1
            || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
    }).map(each => each.textContent)"""
    assert page.evaluate(hidden) == []
    smallest = """each => Math.min(...each.map(e => parseFloat(getComputedStyle(e).fontSize)))"""
    assert page.locator("small, th, td, p").evaluate_all(smallest) >= 11
