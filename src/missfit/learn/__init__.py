"""Learners, their fitted forms, and the one forest kernel."""
