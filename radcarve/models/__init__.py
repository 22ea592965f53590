"""The paper's networks, their frozen backbones and their decoding, and nothing else."""
