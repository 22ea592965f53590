# For the labelling server, whose annotators give tens of labels, and approve region sets as well as text.
schema_version: 1
extends: fine-tune
name: labels
workers: 0
# A finding is scored from a few examples, so that the queue can hunt for more. Raising it takes calibration's evidence.
finding_head: {epochs: 10, learning_rate: 0.001, new_finding_rate: 0.01, min_examples: 5}
planner: {epochs: 10, batch_size: 8, learning_rate: 0.001, select: set_f1}
generator: {epochs: 4, batch_size: 16, learning_rate: 0.0002, curriculum: 4}
