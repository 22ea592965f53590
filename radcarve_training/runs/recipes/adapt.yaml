# For `radcarve adapt`. A frozen copy of the old head guards what this one may forget, so it can learn quickly.
schema_version: 1
extends: fine-tune
name: adapted
fast_features: true
keep_wording: true
finding_head: {learning_rate: 0.001, new_finding_rate: 0.005, weight_decay: 0.1, mirror: false}
calibration: {min_val_examples: 10, min_examples_to_revise: 10}
planner: {epochs: 2, learning_rate: 0.001}
generator: {epochs: 1, learning_rate: 0.001}
