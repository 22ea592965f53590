"""Small trials whose figures can be worked out by hand."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from radcarve.anatomy.pruning import RULES
from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.data.corpus import CorpusManifest, write_corpus
from radcarve_training.data.linking import link_report
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.trial import Trial

vocabulary = cache(load_vocabulary)
LUNGS = ("right lung", "left lung")
HEART = ("cardiac silhouette",)


def make_trial(samples, predictions, train=(), **fields):
    """Samples and predictions are given as their fields. Image i's other patient is image i + 1."""

    def build(split, records):
        return [
            Sample(**{"id": f"{split}{at}", "image": Path("none"), "split": split, "patient": f"{split}{at}", **record})
            for at, record in enumerate(records)
        ]

    cohort = Cohort("toy", build("val", samples), [], build("train", train), vocabulary(), RULES)
    return Trial(cohort, [Prediction(image=f"val{at}", **each) for at, each in enumerate(predictions)], **fields)


def written(*units):
    """A sample's fields, from (regions, text) pairs."""
    statements = [{"regions": regions, "text": text} for regions, text in units]
    return {"statements": statements, "report": " ".join(text for _, text in units)}


def rows(tables, id):
    return {row.name: row for table in tables if table.id == id for row in table.rows}


def values(row):
    return {column: score.value for column, score in row.scores.items()}


def counts(row, column="system"):
    return row.scores[column].hits, row.scores[column].total


def picture(path, rows=100, columns=100, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(rows, columns), dtype=np.uint8)).save(path)
    return path


REPORTS = (
    ("The lungs are clear. Heart size is normal.", ("normal",)),
    ("The heart is enlarged. The lungs are clear.", ("Cardiomegaly",)),
    ("Left pleural effusion. Heart size is normal.", ("Pleural Effusion/left",)),
    ("Right basilar opacity. No pleural effusion.", ("Opacity/lung/base/right",)),
)


def make_corpus(folder):
    """Each report once in train and once in val, on noise, and one lateral image."""
    samples = [
        Sample(
            id=f"{split}/{at}.png",
            image=picture(folder / f"{split}/{at}.png", seed=at + 10 * (split == "val")),
            split=split,
            patient=f"{split}{at}",
            report=text,
            statements=link_report(text, vocabulary()).statements,
            codes=codes,
        )
        for split in ("train", "val")
        for at, (text, codes) in enumerate(REPORTS)
    ]
    side = Sample(id="side.png", image=picture(folder / "side.png"), split="val", patient="val0", view="lateral")
    write_corpus([*samples, side], CorpusManifest(kind="table", vocabulary=vocabulary()), folder)
    return folder
