# For annotators' labels: rates well below those of a first training, so that a few labels do not undo it.
schema_version: 1
name: labels
detector: {epochs: 3, batch_size: 4, learning_rate: 0.0001, clip_norm: 5, roi_samples: 48, jittered_proposals: 40}
finding_head: {epochs: 2, batch_size: 16, learning_rate: 0.0001, clip_norm: 5}
planner: {epochs: 10, batch_size: 8, learning_rate: 0.001}
generator: {epochs: 4, batch_size: 16, learning_rate: 0.0002, select: loss, curriculum: 4}
