# The published size and method, for Chest ImaGenome and a GPU. The model's defaults are the paper's.
schema_version: 2
name: radcarve-paper
version: "1"

model:
  assembly: {merge: safe}  # `paper` restores the published de-duplication, which can lose a finding.
  evidence: {place_hidden: false}  # As published. With `true`, a finding can be stated in a region that it hides.

detector: {epochs: 20, batch_size: 64, micro_batch: 16, learning_rate: 0.001, augmentation: {}}  # RGRG's
planner: {epochs: 30, batch_size: 128, learning_rate: 0.000025}
generator: {epochs: 10, batch_size: 64, learning_rate: 0.00005}
