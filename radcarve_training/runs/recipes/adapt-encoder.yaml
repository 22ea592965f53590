# For `radcarve adapt --encoder`, whose finding head starts from nothing, at the starter's rate.
schema_version: 1
extends: adapt
finding_head: {epochs: 8, learning_rate: 0.003, new_finding_rate: null}
