"""One trainer for each part of the model."""
