"""All that predicts, and its saved form. Nothing here imports scikit-learn or torch."""
