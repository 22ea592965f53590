"""From labels to a new serving model."""
