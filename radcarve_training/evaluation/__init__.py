"""Scoring a model, or another system's predictions, beside two controls. See docs/reference/evaluation.md."""
