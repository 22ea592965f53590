"""Regions, pruning rules, banks and codes."""
