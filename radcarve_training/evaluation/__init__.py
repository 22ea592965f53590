"""Scoring a model, or another system's predictions, beside two controls. docs/reference/evaluation.md gives the methods."""
