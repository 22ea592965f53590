"""Scoring a model, or another system's predictions, beside two controls. docs/evaluation.md gives the methods."""
