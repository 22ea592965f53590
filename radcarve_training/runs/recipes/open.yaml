# The starter's data at full size, read by Rad-DINO. It needs a GPU. It has NEVER BEEN TRAINED: only a few steps have
# been run, with DINOv2-base in Rad-DINO's place, so these rates are the starter's and not tuned ones.
schema_version: 1
extends: starter
name: radcarve-open
version: "1"
fast_features: false

model:
  preprocess: {size: 518, detail: null}
  encoder:
    backbone: {source: microsoft/rad-dino}
    mean: [0.5307, 0.5307, 0.5307]
    std: [0.2583, 0.2583, 0.2583]
  detector:
    anchor_sizes: [43, 68, 108, 170, 262]
  finding_head: {components: 768, members: 8}

finding_head: {most_mirrored: null}
calibration: {thresholds: null}
