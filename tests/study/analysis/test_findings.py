import pytest

from benchmarks import findings
from tests.study.analysis.studies import plain_scores


def test_the_findings_skip_absent_parts_and_share_out_a_shortfall(tmp_path, monkeypatch, capsys):
    for name, auc in [("paper", [0.9, 0.7]), ("published", [0.88, 0.8, 0.1])]:
        (tmp_path / name).mkdir()
        scores = plain_scores(MM=auc, MF=auc).assign(mechanism="mcar", percentage=10)
        scores.to_csv(tmp_path / name / "scores.csv", index=False)
    studies = [findings.Study.read(tmp_path / name) for name in ("paper", "published")]
    assert list(findings.shortfalls(*studies)["share"]) == pytest.approx([0.01, -0.05])
    monkeypatch.setenv("MISSFIT_PAPER", str(tmp_path))
    findings.main(["--folder", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "large: skipped" in printed
    assert "10.0 0.8000 0.8400 -0.0400" in " ".join(printed.split())
