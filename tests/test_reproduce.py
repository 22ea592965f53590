"""The benchmark of the paper's method. Its quick size fails here if a change stops the method from learning."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.reproduce.__main__ import QUICK, reproduce
from benchmarks.reproduce.corpus import paint_corpus, report_of
from benchmarks.reproduce.lesions import Painter
from benchmarks.reproduce.scores import VOCABULARY, Scorer, bound_f1, sentence_f1
from radcarve.anatomy.pruning import bank_of
from radcarve.errors import RadCarveError
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.linking import link_report
from radcarve_training.data.sample import Sample
from radcarve_training.data.supervision import Target, build_units

EFFUSIONS = "Small bilateral pleural effusions."


def case(report="", patient="1"):
    statements = link_report(report, VOCABULARY).statements if report else ()
    return Sample(id="a", image=Path("a"), split="test", patient=patient, statements=statements)


def test_the_method_learns(data, tmp_path):
    with (data / "openi/reports.csv").open(encoding="utf-8") as table:
        normal = [row for row in csv.DictReader(table) if row["split"] == "train" and row["mesh"] == "normal"]
    (films := tmp_path / "films").mkdir()
    for number, row in enumerate(normal[:60]):
        shape = (int(row["columns"]) // 6, int(row["rows"]) // 6)
        Image.open(data / "openi" / row["image"]).resize(shape).save(films / f"{number}.png")

    results = reproduce(films, tmp_path / "out", quick=True)
    figures = {name: each.estimate.value for name, each in results.figures.items()}
    assert figures["set F1"] > figures["set F1, the best fixed list"] + 0.02
    assert figures["sentence F1, all films"] > figures["sentence F1, from another patient's film"] + 0.3
    assert figures["effusions stated"] > 0.7
    assert figures["drafts that deny a finding which they state"] == figures["effusions denied"] == 0
    assert {claim.verdict for claim in results.claims} == {"cannot tell"}  # From one seed.
    assert "no clinical evidence" in (tmp_path / "out/index.html").read_text(encoding="utf-8")

    samples = list(Corpus(next(tmp_path.glob("out/*/corpus"))).samples())
    assert len({(each.patient, each.split) for each in samples}) == len({each.patient for each in samples}) == 40
    assert reproduce(films, tmp_path / "out", quick=True) == results


def test_too_few_films_are_refused_before_any_is_painted(tmp_path):
    (films := tmp_path / "films").mkdir()
    Image.new("L", (300, 300)).save(films / "blank.png")
    with pytest.raises(RadCarveError, match="films of 1 patient, and 40 are needed"):
        paint_corpus(films, QUICK, tmp_path / "out")


def test_reports_are_linked_whole_and_have_about_the_papers_shares_of_sets():
    kinds = Counter()
    for seed in range(400):
        report = report_of(Painter(np.random.default_rng(seed), plain=seed % 2).lesions())
        statements = link_report(report, VOCABULARY).statements
        assert " ".join(each.text for each in statements) == report
        kinds.update(bank_of(unit.regions) for unit in build_units(statements))
    shares = [kinds[kind] / kinds.total() for kind in ("broad", "cross", "specific")]
    assert shares == pytest.approx([0.819, 0.108, 0.073], abs=0.02)


def test_a_sentence_must_be_right_word_for_word_and_bound_to_its_own_set():
    sample = case(f"{EFFUSIONS} No pneumothorax.")
    assert sentence_f1([EFFUSIONS, EFFUSIONS, "Heart size is normal."], sample) == (2, 2)
    assert sentence_f1([EFFUSIONS.replace("Small", "Large")], sample) == (0, 2)
    angles, lungs = (
        frozenset(f"{side} {part}" for side in ("right", "left")) for part in ("costophrenic angle", "lung")
    )
    assert [bound_f1([Target(each, (EFFUSIONS,))], sample) for each in (angles, lungs)] == [(2, 2), (0, 2)]


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ((10, 12, 9), "agrees"),
        ((-10, -12, -9), "disagrees"),
        ((15, 15, -1), "cannot tell"),
        ((15, 15), "cannot tell"),
        ((1, 1, 1), "cannot tell"),
    ],
)
def test_a_verdict_needs_a_clear_interval_and_three_seeds_on_its_side(gains, verdict):
    scorer = Scorer([case(patient=str(number)) for number in range(40)])
    first, second = (
        scorer.tally(lambda right, _: (right, 1), [[film < 20 + gain for film in range(40)] for gain in each])
        for each in (gains, [0] * len(gains))
    )
    assert scorer.compare(first, second)[1] == verdict
