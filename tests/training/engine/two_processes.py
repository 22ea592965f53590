"""A few steps of the real planner loss on made-up evidence, as one process or under torchrun. See test_parallel.py."""

import sys
from pathlib import Path

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from radcarve.anatomy.regions import REGIONS
from radcarve.models.evidence import Evidence
from radcarve.models.planner import Planner, PlannerConfig
from radcarve_training.engine import parallel
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loop import Schedule, Task, fit
from radcarve_training.trainers.planner_loss import LossWeights, planner_loss

IMAGES = 7
BATCHES = [[0, 1, 2, 3, 4], [5], [6, 0]]


def run(folder):
    """Gives each step's gradients, and the images that validation saw."""
    torch.manual_seed(0)
    config = PlannerConfig(width=16, heads=2, region_layers=1, layers=2, dropout=0)
    planner, gradients, seen = Planner(config, 8, 8, 4), [], []
    shapes = [(29, 8), (29, 4, 8), (29, 8), (8,), (4, 8)]
    tensors = [torch.rand(IMAGES, 29) > 0.1, *(torch.randn(IMAGES, *shape) for shape in shapes)]
    targets = [[frozenset(REGIONS[i + j : i + j + 2]) for j in range(1 + i % 4)] for i in range(IMAGES)]

    def loss(batch):
        evidence = Evidence(*(tensor[list(batch)] for tensor in tensors))
        wanted = [targets[image] for image in batch]
        return planner_loss(planner(evidence, evidence.pooled), evidence.detected, wanted, config, LossWeights())

    def record(*_):
        gradients.append(torch.cat([p.grad.flatten() for p in planner.parameters() if p.grad is not None]))

    def validate():
        seen.extend(parallel.gathered(lambda image: (image, parallel.accelerator().process_index), range(IMAGES)))
        return {}

    with register_optimizer_step_pre_hook(record):
        schedule = Schedule(epochs=1, batch_size=5, learning_rate=1e-6, clip_norm=1e6)
        fit(Task(planner, lambda *_: BATCHES, loss, validate, None), schedule, Checkpoint(folder, "planner", ""), 0)
    return gradients, seen


if __name__ == "__main__":
    parallel.start("cpu")
    result = run(Path(sys.argv[1]))
    torch.save(result, Path(sys.argv[1]) / f"{parallel.accelerator().process_index}.pt")
