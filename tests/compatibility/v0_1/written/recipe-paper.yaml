schema_version: 1
extends: paper
bfloat16_features: true
generator_from: models/without-head
model:
  planner: {banks: false, refinement: false, difficult: [trachea, svc]}
  generator: {set_token: false, local_fusion: false, language_model: {source: openai-community/gpt2-medium, revision: main}}
  rules:
    - {child: right apical zone, parent: right lung, kind: direct}
  assembly: {merge: paper, threshold: 0.85, single_image: false, check_sides: false}
detector: {rgrg_checkpoint: rgrg.pt, micro_batch: 8}
