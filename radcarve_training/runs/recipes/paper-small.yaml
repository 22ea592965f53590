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
  generator: {feature_dropout: 0.1}
  decoding: {max_tokens: 128}

calibration: {thresholds: null, never_raised: []}
planner: {epochs: 16, select: set_f1}
language_model: {width: 96, epochs: 2, batch_size: 64, learning_rate: 0.004}
generator: {epochs: 6, batch_size: 64, learning_rate: 0.003, curriculum: 6}
