"""Training a new model on the labels, and deciding whether it may serve."""
