"""The networks, their decoding, and the bundle that stores them."""
