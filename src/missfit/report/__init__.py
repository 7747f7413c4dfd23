"""Self-contained HTML reports: the parts that all pages share, and a fitted model's page."""
