"""Samples and corpora: reading sources, linking sentences to regions, and building supervision."""
