"""A prepared corpus: a folder of samples, with the vocabulary that linked them and an account of what was left out."""

import hashlib
import json
import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from radcarve.anatomy.regions import ordered
from radcarve.errors import RadCarveError
from radcarve.language.documents.addenda import ReadSentence
from radcarve.language.documents.report import OUTSIDE, is_understood
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.files import make_private_folder
from radcarve.util.record import Record, explain
from radcarve.util.tables import RowWriter, plain, sheet
from radcarve_training.data.readers.common import PSEUDONYM, Item, Reported, Skipped
from radcarve_training.data.sample import EXPERT_SET, SPLITS, Sample, Split
from radcarve_training.data.supervision import units_of

LABEL_COUNTS = ("present", "absent", "people", "boxed")
"""What the statistics count for each finding: images that have it or not, that people labelled, and with a box."""
FINDINGS = "findings.csv"
FINDINGS_HEADER = ("image", "accession", "finding", "status", "side", "regions", "sentence")
NORMAL = "normal"
"""Stands in the column `finding` for a sentence that calls a part normal, where that denies no finding by name."""
HARMLESS = (*ATTRIBUTE_COLUMNS, "manufacturer", "site", "hospital", "department", "ward", "setting", "patient class")
_OURS = ("accession", "class", "copy", EXPERT_SET)
"""The key by which labels are corrected, and what the public data sets' readers add."""


class CorpusManifest(Record):
    """The content of corpus.json."""

    schema_version: Literal[1, 2] = 2
    """The samples of version 1 have no `weight`."""
    kind: str
    vocabulary: Vocabulary | None = None


class Corpus:
    """A prepared corpus on disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        try:
            self.manifest = CorpusManifest.model_validate_json((folder / "corpus.json").read_bytes())
        except OSError as error:
            raise RadCarveError(f"{folder} is not a corpus; make one with `radcarve prepare`") from error
        except ValidationError as error:
            raise RadCarveError(
                f"{folder / 'corpus.json'} is damaged or from a later release: {explain(error)}"
            ) from error

    def samples(self, split: Split | None = None) -> Iterator[Sample]:
        path = self.folder / "samples.jsonl"
        if not path.is_file():
            raise RadCarveError(f"{path} is missing; prepare the corpus again")
        with path.open("rb") as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    sample = Sample.model_validate_json(line)
                except ValidationError as error:
                    raise RadCarveError(f"{path}, line {number}: {explain(error)}") from error
                if split in (None, sample.split):
                    yield sample


def check_names(corpora: Iterable[Corpus]) -> None:
    """A run tells its corpora apart by their folders' names."""
    if repeated := [name for name, count in Counter(corpus.name for corpus in corpora).items() if count > 1]:
        raise RadCarveError(f"more than one corpus is named {repeated[0]}; give each once, in a folder of its own name")


def screened(items: Iterable[Item], keep: Sequence[str], notes: list[str], has_patients: bool) -> Iterator[Item]:
    """The samples with only the attributes that are harmless or asked for. It adds to `notes` what it found.

    `has_patients` says that the source is a user's own, which should name them.
    """
    wanted = set(map(plain, (*HARMLESS, *_OURS, *keep)))
    seen: dict[str, None] = {}
    nameless = 0
    for item in items:
        if isinstance(item, Sample):
            seen |= dict.fromkeys(item.attributes)
            nameless += not item.patient.startswith(PSEUDONYM)
            kept = {name: value for name, value in item.attributes.items() if plain(name) in wanted}
            item = item.model_copy(update={"attributes": kept})
        yield item
    if missing := [name for name in keep if plain(name) not in {*map(plain, seen), *map(plain, HARMLESS)}]:
        raise RadCarveError(f"--keep {missing[0]}: no such column can be kept; choose from {', '.join(seen) or 'none'}")
    if left := [name for name in seen if plain(name) not in wanted]:
        notes.append(f"These columns were left out, as they may identify a patient: {', '.join(left)}. See --keep.")
    if nameless and has_patients:
        notes.append(
            f"No column or DICOM header names the patient of {nameless:,} images, so each study counts as a patient, "
            "and one person may be in several splits. Add a column `patient` or `MRN`."
        )


def write_corpus(items: Iterable[Item], manifest: CorpusManifest, folder: Path) -> dict[str, Any]:
    """Write the corpus and return its statistics. An error leaves any earlier corpus in the folder as it was."""
    try:
        make_private_folder(folder)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".preparing-") as name:
            scratch = Path(name)
            stats = _write_items(items, scratch)
            (scratch / "stats.json").write_text(json.dumps(stats, indent=2) + "\n")
            (scratch / "corpus.json").write_text(manifest.model_dump_json(), encoding="utf-8")
            for path in sorted(scratch.iterdir(), reverse=True):
                path.replace(folder / path.name)
    except OSError as error:
        raise RadCarveError(f"cannot write the corpus to {folder}: {error.strerror}") from error
    return stats


def _write_items(items: Iterable[Item], folder: Path) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    findings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    first_skip = "the source has no rows"
    with ExitStack() as stack:
        first = stack.enter_context(first_values())
        samples = stack.enter_context((folder / "samples.jsonl").open("w", encoding="utf-8"))
        skipped = stack.enter_context(sheet(folder / "skipped.csv", ("line", "image", "reason")))
        unlinked = stack.enter_context(sheet(folder / "unlinked.csv", ("image", "sentence", "reason")))
        labelled = None
        for item in items:
            if isinstance(item, Reported):
                labelled = labelled or stack.enter_context(sheet(folder / FINDINGS, FINDINGS_HEADER))
                _account(item, labelled, unlinked, counts)
            elif isinstance(item, Skipped):
                skipped(astuple(item))
                first_skip = first_skip if counts["skipped"] else f"row {item.line}: {item.reason}"
                counts["skipped"] += 1
            else:
                if first(f"image {item.image}", str(counts["images"])) != str(counts["images"]):
                    raise RadCarveError(f"the image {item.id} is listed twice; keep one row")
                if (earlier := first(f"patient {item.patient}", item.split)) != item.split:
                    raise RadCarveError(f"the patient of {item.id} is in both {earlier} and {item.split}")
                samples.write(item.model_dump_json(exclude_defaults=True) + "\n")
                counts.update({"images": 1, item.split: 1, "boxes": len(item.boxes)})
                counts.update(statements=len(item.statements), units=len(units_of(item)))
                for name, label in item.findings.items():
                    findings[name].update(["present" if label.present else "absent"])
                    findings[name].update(people=int(label.source == "people"), boxed=int(bool(label.boxes)))
    if not counts["images"]:
        raise RadCarveError(f"no image could be used; {first_skip}")
    totals = {name: counts[name] for name in ("images", "boxes", "statements", "units", "unlinked", "skipped")}
    words = {name: counts[name] for name in ("understood", "not understood", "outside")}
    reports = (
        {"labels": counts["labels"], "words": words, "findings_sha256": digest(folder / FINDINGS)} if labelled else {}
    )
    return {
        "schema_version": 1,
        **totals,
        **reports,
        "splits": {split: counts[split] for split in SPLITS},
        "findings": {name: {key: findings[name][key] for key in LABEL_COUNTS} for name in sorted(findings)},
    }


def _account(report: Reported, labelled: RowWriter, listed: RowWriter, counts: Counter[str]) -> None:
    """Write each sentence's findings or the reason that it has none, and count its words."""
    for entry in report.linked.entries:
        for row in finding_rows(entry):
            labelled((report.item, report.accession, *row))
            counts["labels"] += 1
        if entry.reason and entry.written:
            listed((report.item, entry.written, entry.reason))
            counts["unlinked"] += 1
        fate = "outside" if entry.section in OUTSIDE else "understood" if is_understood(entry) else "not understood"
        counts[fate] += len(entry.written.split())


def has_edited_findings(folder: Path) -> bool:
    """Whether someone has changed the findings.csv that was written with the corpus in this folder."""
    try:
        return json.loads((folder / "stats.json").read_bytes())["findings_sha256"] != digest(folder / FINDINGS)
    except (OSError, ValueError, KeyError):
        return False


def finding_rows(entry: ReadSentence) -> Iterator[tuple[str, ...]]:
    """A sentence's finding, status, side, regions and text, for each of its findings."""
    for each in entry.mentions:
        yield each.finding, each.status, each.side or "", "; ".join(ordered(each.regions)), entry.written
    if entry.normal and not entry.mentions:
        yield NORMAL, "present", "", "; ".join(ordered(entry.normal)), entry.written


def digest(path: Path) -> str:
    """The file's SHA-256, which shows later whether someone has edited it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def first_values() -> Iterator[Callable[[str, str], str]]:
    """Gives a function that remembers the first value of each key on disk, as `dict.setdefault` does in memory."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE seen (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")

        def first(key: str, value: str) -> str:
            row = [text.encode(errors="surrogatepass") for text in (key, value)]
            database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", row)
            (found,) = database.execute("SELECT value FROM seen WHERE key = ?", row[:1]).fetchone()
            return found.decode(errors="surrogatepass")

        yield first
