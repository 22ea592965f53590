# Trains the stored model, whose finding head draws maps.
schema_version: 2
extends: starter
name: phantom-maps
version: "8"
fast_features: false
workers: 0
model:
  preprocess: {size: 112, detail: 120}
  encoder: {backbone: {source: encoder}, mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25], extra_layers: [1]}
  input_check: {grid: 2, prototypes: 4, mirror_threshold: 0.9}
  detector: {neck_width: 16, anchor_sizes: [12, 24, 56], anchor_ratios: [0.5, 1, 2], training_proposals: 60,
    proposals: 200, roi_size: 3, head_width: 48, feature_width: 16, refinements: 1}
  evidence: {roi_size: 2, memory_grid: 2}
  finding_head: {components: 16, members: 6, width: 4, dropout: 0, input_dropout: 0, maps: true}
  planner: {width: 24, heads: 2, layers: 3, queries: [5, 2, 3], feature_dropout: 0, existence_threshold: 0.45}
  generator: {cell_width: 4, feature_dropout: 0}
  decoding: {beams: 3, max_tokens: 32}
detector: {epochs: 20, learning_rate: 0.01, jittered_copies: 0, roi_samples: 24, jittered_proposals: 30}
input_check: {frontals: 24, faults: 4, regularisation: 1, margin: 100000}
finding_head: {epochs: 50, batch_size: 8, learning_rate: 0.01, weight_decay: 0.01, min_examples: 4, mirror: false,
  most_mirrored: null, synthetic_masses: 0, mined_weight: 0.5, box_weight: 1.5}
calibration: {min_val_examples: 2, min_val_auc: 0.5, min_f1: 0.3, min_threshold: 0.3, side_agreement: 0.55,
  thresholds: {opacity: 0.4}, never_raised: [edema], min_denial_examples: 4, min_urgent_denial_examples: 8,
  min_examples_to_revise: 3, false_alarms: 0.25, sure: 0.65, missed: 0.1, missed_urgent: 0.03, both_sides: 0.7,
  urgent: [pneumothorax]}
planner: {epochs: 60, batch_size: 8, learning_rate: 0.01, composed_examples: 8}
language_model: {epochs: 40, batch_size: 16, learning_rate: 0.01, width: 24, layers: 2, heads: 2, positions: 64,
  vocabulary_size: 320}
generator: {epochs: 40, batch_size: 12, learning_rate: 0.01, curriculum: 6, finding_repeats: 2}
