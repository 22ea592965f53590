"""Corpora, supervision, trainers, evaluation and recipes. Internal: use the commands."""
