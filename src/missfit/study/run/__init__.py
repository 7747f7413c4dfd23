"""Running cells, as a sweep or as DVC stages: their data, workers, cache and results."""
