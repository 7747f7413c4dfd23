"""The study: Hydra composes its cells, a pool computes them, and DVC stages tie them together."""
