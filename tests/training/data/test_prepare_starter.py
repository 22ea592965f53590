"""The script behind `make starter`, on made-up sources in their published layouts."""

import runpy

import pytest

from radcarve_training.data.corpus import Corpus
from radcarve_training.data.dataset import gather
from tests.conftest import ROOT
from tests.phantoms import phantom
from tests.training.data import published_files as published
from tests.training.data.published_files import write

SCRIPT = runpy.run_path(str(ROOT / "scripts/prepare_starter.py"))


def test_the_published_sources_become_corpora_with_the_starters_splits(tmp_path):
    data = tmp_path / "my data"
    published.openi(data / "openi")
    published.nih(data / "nih")
    published.rsna(data / "rsna")
    published.wingspan(data / "wingspan", count=56)
    published.covid_lungs(data / "lung-boxes")
    assert SCRIPT["main"]([str(data), str(tmp_path / "corpora")]) == 0
    corpora = {name: Corpus(tmp_path / "corpora" / name) for name in SCRIPT["SOURCES"]}
    assert {name: [sample.split for sample in corpus.samples()] for name, corpus in corpora.items()} == {
        "openi": ["train", "val"],
        "laterals": ["train"] * 2,
        "nih": ["train"] * 3,
        "rsna": ["train"] * 3,
        "wingspan": [*["val"] * 25, "train"],
        "lung-boxes": ["val"] * 2,
    }
    dataset = gather(list(corpora.values()), need_reports=True)
    assert [sample.id for sample in dataset.reported.both] == ["CXR1_1_IM-0001-4001.png", "CXR3_IM-1384-1001.png"]


def test_a_reduced_copy_keeps_its_own_splits(tmp_path):
    write(tmp_path / "openi/a.png", phantom(0)[0])
    write(tmp_path / "openi/reports.csv", ["image,split,findings", "a.png,test,Clear lungs."])
    assert SCRIPT["main"]([str(tmp_path), str(tmp_path / "corpora"), "--only", "openi"]) == 0
    assert [sample.split for sample in Corpus(tmp_path / "corpora/openi").samples()] == ["test"]


def test_the_real_copies_are_each_recognised(data):
    assert all(any(data.glob(copy.marker)) for copy, _ in SCRIPT["SOURCES"].values())


def test_every_missing_source_is_named_before_any_is_read(tmp_path, capsys):
    published.nih(tmp_path / "nih")
    with pytest.raises(SystemExit):
        SCRIPT["main"]([str(tmp_path), str(tmp_path / "corpora")])
    error = capsys.readouterr().err
    assert "openi/ecgen-radiology/*.xml" in error and "rsna/stage_2_train_labels.csv" in error and "nih/" not in error
    assert not (tmp_path / "corpora").exists()
