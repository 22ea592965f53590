"""Many files through the five stages, for the command and the Deploy application alike."""
