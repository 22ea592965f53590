# Small enough to train on two CPU cores. docs/reference/starter.md says how it differs from the model that ships.
schema_version: 1
name: radcarve-starter
version: "3"
seed: 0
fast_features: true
half_weights: true

model:
  preprocess: {size: 336, detail: 256}
  encoder:
    backbone: {source: facebook/dinov2-small}
    mean: [0.485, 0.456, 0.406]
    std: [0.229, 0.224, 0.225]
    extra_layers: [6, 9]
  detector:
    backbone: encoder
    anchor_sizes: [28, 44, 70, 110, 170]
    anchor_ratios: [0.3, 0.55, 1.0, 1.8, 3.6]
    training_proposals: 200
    proposals: 600
    roi_size: 6
    head_width: 256
    feature_width: 128
    refinements: 2
  evidence: {roi_size: 2, memory_grid: 4}
  finding_head: {components: 384, members: 4, width: 40, input_dropout: 0.3, maps: true}
  planner:
    width: 64
    heads: 4
    expansion: 2
    region_layers: 1
    dropout: 0.0
    feature_dropout: 0.3
    existence_threshold: 0.5
  generator: {every: 1, expansion: 2, initial_gate: 0.5, cell_width: 16, feature_dropout: 0.3}
  decoding: {max_tokens: 96}

detector:
  epochs: 8
  batch_size: 4
  learning_rate: 0.002
  weight_decay: 0.05
  clip_norm: 5
  jittered_copies: 4
  roi_samples: 48
  jittered_proposals: 40
finding_head:
  epochs: 5
  batch_size: 32
  learning_rate: 0.003
  weight_decay: 0.1
  clip_norm: 5
  most_mirrored: 2000
  synthetic_masses: 700
  synthetic_others: 1200
calibration:
  # One probability must serve Open-i's outpatients and NIH's inpatients. These suit both, on held-out images.
  thresholds: {opacity: 0.5, low lung volumes: 0.5, lung abnormality: 0.2}
  sure: 0.65
  # Only Open-i's labels for it are people's, and nothing checks what the head then raises on NIH's films.
  never_raised: [surgical change]
planner: {epochs: 8, batch_size: 32, learning_rate: 0.002, weight_decay: 0.05, select: last}
language_model: {epochs: 2, batch_size: 32, learning_rate: 0.002}
generator: {epochs: 3, batch_size: 32, learning_rate: 0.0015, select: loss, curriculum: 3}
