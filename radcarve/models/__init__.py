"""The paper's networks and their decoding, and nothing else."""
