"""A loaded network, rearranged for inference."""
