"""The study's report, under the import path that the manual gives."""

from missfit.study.report import write_study_report

__all__ = ["write_study_report"]
