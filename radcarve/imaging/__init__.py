"""Files to a radiograph, and the mapping between source and model coordinates."""
