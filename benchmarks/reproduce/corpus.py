"""A seeded corpus of painted copies of normal films, each with its rule-derived report."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import radcarve
from benchmarks.reproduce.lesions import Boxes, Lesion, Painter
from radcarve import stages
from radcarve.anatomy.regions import REGIONS
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.discovery import discover
from radcarve.imaging.loader import load_header
from radcarve.imaging.preprocess import Pixels
from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.scoring.wording import plural
from radcarve.util.progress import track
from radcarve_training.data.corpus import Corpus, CorpusManifest, write_corpus
from radcarve_training.data.linking import link_report
from radcarve_training.data.sample import Sample, Split, load_radiograph
from radcarve_training.data.variants import image_sha256

_SIDE = 384
_NORMAL = ("No pneumothorax.", "Heart size is normal.", "The mediastinum is normal.")
_UNLESS = {"opacit": "No consolidation.", "effusion": "No pleural effusion."}


@dataclass(frozen=True)
class Size:
    """How much to paint."""

    splits: Mapping[Split, tuple[int, int]]
    """The number of normal films behind each split, and of painted copies of each. No film is behind two."""
    plain: float
    """The share of the copies that are plain."""


def paint_corpus(films: Path, size: Size, folder: Path) -> Corpus:
    """The corpus in `folder`, which is painted unless it is there already."""
    if not (folder / "corpus.json").exists():
        model = radcarve.load(device="cpu", precision="fast")
        (folder / "images").mkdir(parents=True, exist_ok=True)
        write_corpus(
            _samples(films, size, folder, model), CorpusManifest(kind="table", vocabulary=model.vocabulary), folder
        )
    return Corpus(folder)


def report_of(lesions: list[Lesion]) -> str:
    stated = " ".join(lesion.sentence for lesion in lesions)
    return " ".join([stated, *(denial for word, denial in _UNLESS.items() if word not in stated), *_NORMAL]).strip()


def _samples(films: Path, size: Size, folder: Path, model: radcarve.Model) -> Iterator[Sample]:
    wanted = [(split, copies) for split, (count, copies) in size.splits.items() for _ in range(count)]
    if len(normal := _normal_films(films)) < len(wanted):
        raise RadCarveError(f"{films} has films of {plural(len(normal), 'patient')}, and {len(wanted)} are needed")
    usable = _usable(normal, model)
    for number, (split, copies) in enumerate(track(wanted, "Painting")):
        if not (film := next(usable, None)):
            raise RadCarveError(f"the starter finds every region in only {number} films, and {len(wanted)} are needed")
        _save(film[0], folder / "images" / f"{number}.png")
        for copy in range(copies):
            (pixels, boxes), rng = film, np.random.default_rng([number, copy])
            painter = Painter(rng, plain=rng.random() < size.plain)
            for lesion in (lesions := painter.lesions()):
                pixels = lesion.paint(pixels, boxes)
            path = _save(pixels, folder / "images" / f"{number}-{copy}.png")
            report = report_of(lesions)
            yield Sample(
                id=path.name,
                image=path,
                split=split,
                patient=str(number),
                report=report,
                statements=link_report(report, model.vocabulary).statements,
                attributes={"lesions": "plain" if painter.plain else "hard"},
            )


def _save(pixels: Pixels, path: Path) -> Path:
    Image.fromarray((255 * pixels).round().astype(np.uint8)).save(path)
    return path.resolve()


def _usable(films: Iterable[Sample], model: radcarve.Model) -> Iterator[tuple[Pixels, Boxes]]:
    """A small copy of each film in which the starter finds every region, with their boxes."""
    for sample in films:
        try:
            film = load_radiograph(sample)
            shape = np.array(film.pixels.shape) * (film.pixel_aspect, 1)
            rows, columns = (shape * _SIDE / shape.max()).round().astype(int).tolist()
            pixels = np.asarray(Image.fromarray(film.pixels).resize((columns, rows))).clip(0, 1)
            detected = stages.detect(
                model.network, Radiograph(pixels, ImageInfo(id=sample.id, rows=rows, columns=columns))
            )
        except InputRejected:
            continue
        if len(detected.regions) == len(REGIONS) and not detected.warnings:
            yield pixels, {name: region.box for name, region in detected.regions.items()}


def _normal_films(films: Path) -> list[Sample]:
    """One for each patient, in a fixed random order: a corpus's training films coded as normal, or a folder's files."""
    if (films / "corpus.json").exists():
        samples = [each for each in Corpus(films).samples("train") if each.codes == ("normal",)]
    else:
        paths = [found.path for found in discover([films]) if found.path.is_file()]
        patients = [(load_header(path) or {}).get("PatientID") or image_sha256(path) for path in paths]
        samples = [Sample(id=a.name, image=a, split="train", patient=b) for a, b in zip(paths, patients, strict=True)]
    return sorted({each.patient: each for each in samples}.values(), key=lambda each: zlib.crc32(each.patient.encode()))
