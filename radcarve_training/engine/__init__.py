"""What every trainer runs on: the loop, Accelerate, checkpoints and caches."""
