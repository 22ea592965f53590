# For `radcarve train --from`: rates low enough that a few hundred images do not undo the first training.
schema_version: 1
name: fine-tuned
detector: {epochs: 3, batch_size: 4, learning_rate: 0.0001, clip_norm: 5, roi_samples: 48, jittered_proposals: 40}
finding_head: {epochs: 4, batch_size: 16, learning_rate: 0.0005, clip_norm: 5, min_examples: 30}
planner: {epochs: 3, batch_size: 32, learning_rate: 0.0003, select: last}
generator: {epochs: 2, batch_size: 32, learning_rate: 0.0003, select: loss, curriculum: 2}
