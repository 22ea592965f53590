# The paper's method with no finding head, at a size that trains on two CPU cores. Use it with `--from starter`, which
# gives it the starter's encoder, detector and input check.
schema_version: 2
extends: starter
name: radcarve-paper-small
version: "1"
afresh: [finding_head, planner, language_model, generator]

model:
  finding_head: null
  evidence: {roi_size: 3, place_hidden: true}
  planner: {feature_dropout: 0.1}
  generator: {feature_dropout: 0.1, standardise: true}
  assembly: {merge: closest}
  decoding: {max_tokens: 128}

calibration: {thresholds: null, never_raised: []}
planner: {epochs: 10, select: set_f1}
language_model: {width: 96, epochs: 1, batch_size: 32, learning_rate: 0.003}
generator: {epochs: 6, batch_size: 16, learning_rate: 0.002, curriculum: 6}
