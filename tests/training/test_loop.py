import json

import pytest
import torch
from torch import nn

from radcarve.errors import RadCarveError
from radcarve_training.loop import Checkpoint, Schedule, Task, fit, shuffled_batches

SCHEDULE = Schedule(epochs=4, batch_size=4, learning_rate=0.05)
POINTS = torch.linspace(-1, 1, 12)[:, None]


def train(folder, killed_at_step=None, scores=None):
    torch.manual_seed(0)
    module, steps, history = nn.Sequential(nn.Linear(1, 8), nn.Dropout(0.3), nn.Linear(8, 1)), [], []

    def loss(batch):
        steps.append(batch)
        if len(steps) == killed_at_step:
            raise KeyboardInterrupt
        return (module(POINTS[batch]) - 2 * POINTS[batch]).square().mean()

    def validate():
        history.append(module(POINTS))
        return {"score": scores[len(history) - 1] if scores else 0.0}

    task = Task(module, lambda _, rng: shuffled_batches(range(12), 4, rng), loss, validate, "score")
    fit(task, SCHEDULE, Checkpoint(folder, "line", "key"), seed=0)
    return module(POINTS), len(steps), history


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    unbroken, _, _ = train(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "b", killed_at_step=8)
    resumed, steps, _ = train(tmp_path / "b")
    assert steps == 6
    assert torch.equal(resumed, unbroken)
    assert [json.loads(line)["epoch"] for line in (tmp_path / "b/metrics.jsonl").read_text().splitlines()] == [
        1,
        2,
        3,
        4,
    ]


def test_the_best_epoch_is_kept_and_a_finished_run_is_not_repeated(tmp_path):
    kept, _, history = train(tmp_path, scores=[0.1, 0.9, 0.5, 0.2])
    assert torch.equal(kept, history[1])
    assert not torch.equal(kept, history[3])
    again, steps, _ = train(tmp_path)
    assert steps == 0
    assert torch.equal(again, kept)


def test_a_damaged_checkpoint_is_named(tmp_path):
    train(tmp_path)
    Checkpoint(tmp_path, "line", "key").path.write_bytes(b"junk")
    with pytest.raises(RadCarveError, match=r"line-key\.pt is damaged"):
        train(tmp_path)
