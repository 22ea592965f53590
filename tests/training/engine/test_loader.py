import multiprocessing
import os
import pickle
from dataclasses import dataclass

import pytest
import torch

from radcarve.errors import RadCarveError
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve_training.data.augmentation import Augmentation
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine.cache import Rendered
from radcarve_training.engine.loader import Feed, Loader, default_workers
from tests.phantoms import write_sources

CONFIG = PreprocessConfig(size=56)


@dataclass(frozen=True)
class Numbered:
    number: int

    @property
    def layout(self):
        return self.number % 2

    def __call__(self):
        if self.number < 0:
            raise MemoryError("no room")
        return {"number": torch.full((1 + self.layout,), self.number), "process": torch.tensor(os.getpid())}


def numbers(workers):
    return Feed(Loader(workers), lambda number: [Numbered(number)])


def test_workers_read_this_processs_share_of_each_batch_and_leave_its_generator_alone():
    feed, state, seen = numbers(2), torch.get_rng_state(), []
    for batch in feed([[0, 1, 1, 2], [3, 4], [5, 6]], share=lambda batch: batch[:-1]):
        read = [feed.loader[Numbered(number)] for number in batch]
        seen += [(each["number"][0].item(), each["process"].item() != os.getpid()) for each in read]
    assert seen == [(0, True), (1, True), (1, True), (2, False), (3, True), (4, False), (5, True), (6, False)]
    assert torch.equal(state, torch.get_rng_state())


def test_workers_end_when_the_reader_stops_early():
    before, fed = set(multiprocessing.active_children()), numbers(2)([[0], [1], [2]])
    next(fed)
    assert len(set(multiprocessing.active_children()) - before) == 2
    fed.close()
    assert set(multiprocessing.active_children()) == before


def test_a_worker_that_runs_out_of_memory_is_explained():
    with pytest.raises(RadCarveError, match=r"no room.*lower the recipe's `workers`"):
        list(numbers(1)([[0], [-1]]))


def test_a_read_can_go_to_a_spawned_worker_and_a_damaged_image_is_named(tmp_path):
    write_sources(tmp_path, train=2, val=0)
    (tmp_path / "1.png").write_bytes(b"junk")
    fields = {"split": "train", "patient": "a", "boxes": {"spine": (50, 10, 70, 120)}}
    samples = [Sample(id=name, image=tmp_path / f"{name}.png", **fields) for name in "01"]
    good, bad = (Rendered(Variant(sample, augmented=(Augmentation(), 1)), CONFIG) for sample in samples)
    assert pickle.loads(pickle.dumps(good)) == good
    feed = Feed(Loader(1), lambda read: [read])
    with pytest.raises(RadCarveError, match=r"^cannot read .*1\.png \(corrupt"):
        [feed.loader[read] for (read,) in feed([[good], [bad]])]


@pytest.mark.parametrize(
    ("device", "cores", "processes", "workers"),
    [("cpu", 16, 1, 0), ("cuda", 64, 1, 8), ("cuda", 16, 4, 3), ("cuda", 2, 4, 0)],
)
def test_by_default_gpus_share_the_spare_cores(monkeypatch, device, cores, processes, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
    assert default_workers(torch.device(device)) == workers
