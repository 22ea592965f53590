"""Recipes, and the run that turns corpora into a model folder."""
