import json

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

from radcarve.errors import RadCarveError
from radcarve_training.engine.checkpoint import Checkpoint, fingerprint
from radcarve_training.engine.loop import Schedule, Task, fit, shuffled_batches

SCHEDULE = Schedule(epochs=4, batch_size=4, learning_rate=0.05)
POINTS = torch.linspace(-1, 1, 12)[:, None]


def train(folder, killed_at_step=None, scores=None, dropout=0.3, **schedule):
    torch.manual_seed(0)
    module, steps, history = nn.Sequential(nn.Linear(1, 8), nn.Dropout(dropout), nn.Linear(8, 1)), [], []

    def loss(batch):
        steps.append(batch)
        if len(steps) == killed_at_step:
            raise KeyboardInterrupt
        return (module(POINTS[batch]) - 2 * POINTS[batch]).square().mean()

    def validate():
        history.append(module(POINTS))
        return {"score": scores[len(history) - 1] if scores else 0.0}

    task = Task(module, lambda _, rng: shuffled_batches(range(12), 4, rng), loss, validate, "score")
    fit(task, SCHEDULE.model_copy(update=schedule), Checkpoint(folder, "line", "key"), seed=0)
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


def test_a_run_resumes_within_an_epoch(tmp_path):
    unbroken, _, _ = train(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "b", killed_at_step=9, checkpoint_steps=2)
    resumed, steps, _ = train(tmp_path / "b")
    assert steps == 4
    assert torch.equal(resumed, unbroken)


def test_accumulated_passes_make_the_same_step(tmp_path):
    whole, _, _ = train(tmp_path / "a", dropout=0)
    accumulated, passes, _ = train(tmp_path / "b", dropout=0, micro_batch=3)
    assert passes == 24
    torch.testing.assert_close(accumulated, whole)


def test_tensorboard_has_each_epoch(tmp_path):
    train(tmp_path, scores=[0.25, 0.5, 0.75, 1])
    events = EventAccumulator(str(tmp_path / "tensorboard/line-key")).Reload().Scalars("line/val_score")
    assert sorted((event.step, event.value) for event in events) == [(1, 0.25), (2, 0.5), (3, 0.75), (4, 1)]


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


def test_a_key_outlasts_a_new_setting_and_one_that_changes_nothing_learnt():
    class Later(Schedule):
        momentum: float = 0.9

    later = Later(**dict(SCHEDULE) | {"micro_batch": 2, "checkpoint_steps": 7})
    assert fingerprint({"line": later}) == fingerprint({"line": SCHEDULE})
    assert fingerprint({"line": later.model_copy(update={"momentum": 0.5})}) != fingerprint({"line": SCHEDULE})


def test_a_part_that_starts_afresh_says_what_changed(tmp_path, capsys):
    inputs = {"line": SCHEDULE, "the images": fingerprint("first")}
    Checkpoint.begin(tmp_path, "line", inputs).write({})
    assert Checkpoint.begin(tmp_path, "line", inputs).read() and "afresh" not in capsys.readouterr().err
    changed = {"line": SCHEDULE.model_copy(update={"warmup": 0.2}), "the images": fingerprint("second")}
    assert Checkpoint.begin(tmp_path, "line", changed).read() is None
    assert "afresh, because of a change in line.warmup (0.05 to 0.2), the images\n" in capsys.readouterr().err
