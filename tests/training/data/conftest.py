import csv

import pytest

from radcarve.cli import main
from radcarve_training.data.corpus import Corpus


@pytest.fixture
def prepare(tmp_path):
    """Gives the samples by id, and each skipped item's reason."""

    def run(kind, source, *options):
        assert main(["prepare", kind, *map(str, (source, *options)), "-o", str(tmp_path / "out")]) == 0
        with (tmp_path / "out/skipped.csv").open(encoding="utf-8-sig", newline="") as file:
            skipped = {row["image"]: row["reason"] for row in csv.DictReader(file)}
        return {sample.id: sample for sample in Corpus(tmp_path / "out").samples()}, skipped

    return run
