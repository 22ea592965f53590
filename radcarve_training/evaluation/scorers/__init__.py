"""Comparing one text with another."""


class ScorerUnavailable(Exception):
    """A scorer cannot run here. Its rows give this message, and never another scorer's number."""
