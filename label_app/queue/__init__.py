"""Which study comes next, with its draft made ahead of time."""
