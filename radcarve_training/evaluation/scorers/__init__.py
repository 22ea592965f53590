"""Comparing one text with another."""


class Unavailable(Exception):
    """A scorer cannot run here. Its rows give this message, and never another scorer's number."""
