"""Self-contained HTML reports: one for a study, one for a fitted model."""
