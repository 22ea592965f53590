# Trains the stored model that has a finding head.
schema_version: 1
name: phantom
version: "7"
seed: 3
bfloat16_features: false
half_weights: true
model:
  preprocess: {size: 112, equalise: true, detail: 120}
  encoder: {backbone: {source: encoder}, mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25], extra_layers: [1]}
  input_check: {grid: 2, prototypes: 4, mirror_threshold: 0.9}
  detector:
    backbone: encoder
    neck_width: 16
    anchor_sizes: [12, 24, 56]
    anchor_ratios: [0.5, 1, 2]
    training_proposals: 60
    proposals: 200
    roi_size: 3
    head_width: 48
    feature_width: 16
    refinements: 1
  evidence: {roi_size: 2, context_scale: 1.4, memory_grid: 2}
  finding_head: {components: 16, members: 6, width: 4, dropout: 0, input_dropout: 0}
  planner:
    width: 24
    heads: 2
    expansion: 2
    region_layers: 1
    layers: 3
    queries: [5, 2, 3]
    dropout: 0
    feature_dropout: 0
    existence_threshold: 0.45
    membership_threshold: 0.5
  generator: {every: 1, expansion: 2, initial_gate: 0.5, cell_width: 4, feature_dropout: 0}
  decoding: {beams: 3, max_tokens: 32, length_penalty: 0.9}
  assembly: {merge: safe, single_image: true, check_sides: true}
detector:
  epochs: 25
  batch_size: 4
  learning_rate: 0.01
  weight_decay: 0.02
  warmup: 0.1
  clip_norm: 5
  jittered_copies: 0
  roi_samples: 24
  jittered_proposals: 30
input_check: {frontals: 24, faults: 4, regularisation: 1, margin: 100000}
finding_head: {epochs: 50, batch_size: 8, learning_rate: 0.01, min_examples: 4, mirror: false, harmless: [granuloma, scarring]}
calibration:
  min_val_examples: 2
  min_val_auc: 0.5
  min_f1: 0.3
  min_threshold: 0.3
  side_agreement: 0.55
  flagged_normals: 0.1
  novel: 0.02
planner:
  epochs: 80
  batch_size: 8
  learning_rate: 0.01
  checkpoint_steps: 400
  loss: {existence: 1.5, membership: 4, member_weight: 2, soft_f1: 1.1, unmatched: 0.2}
language_model: {epochs: 50, batch_size: 16, learning_rate: 0.01, width: 24, layers: 2, heads: 2, positions: 64, vocabulary_size: 320}
generator:
  epochs: 40
  batch_size: 12
  micro_batch: 12
  learning_rate: 0.01
  curriculum: 6
  select: loss
  finding_repeats: 2
  rare_showings: 4
  unsided: 0.1
