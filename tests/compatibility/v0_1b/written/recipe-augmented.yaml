schema_version: 2
extends: paper
workers: 2
detector: {augmentation: {probability: 0.4, degrees: 3, noise: 0.02}}
finding_head: {epochs: 2, batch_size: 8, learning_rate: 0.001, new_finding_rate: 0.02}
