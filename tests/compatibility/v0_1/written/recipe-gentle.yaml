# Schedules for `radcarve train --from`.
schema_version: 1
extends: starter
name: tuned
bfloat16_features: false
detector: {epochs: 1, learning_rate: 0.0001, jittered_copies: 0}
finding_head: {epochs: 1, learning_rate: 0.0001, min_examples: 4}
calibration: {min_val_examples: 2, min_val_auc: 0.5, side_agreement: 0.6}
planner: {epochs: 1, learning_rate: 0.0001}
generator: {epochs: 1, learning_rate: 0.0001, rare_showings: 4, unsided: 0.3}
