"""Scoring a model or another system beside two controls. docs/reference/evaluation.md gives the methods."""
