"""The statistics of a study: tidy result tables in, tidy tables of findings out."""
