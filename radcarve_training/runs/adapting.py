"""What `radcarve adapt` does: divide the patients, count their findings, tune a model, and judge it."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from typing import Literal

from radcarve.errors import RadCarveError
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import ModelInfo
from radcarve.scoring import page, wording
from radcarve.scoring.statistics import FEWEST
from radcarve.scoring.verdict import WORDS, Case, Verdict
from radcarve.util.files import write_atomically
from radcarve.util.progress import console, track
from radcarve.util.record import Record
from radcarve_training.data.dataset import Dataset, Splits, seen_in
from radcarve_training.data.readers.common import PSEUDONYM
from radcarve_training.data.sample import Sample
from radcarve_training.data.splits import starter_split
from radcarve_training.data.variants import image_sha256
from radcarve_training.engine import parallel
from radcarve_training.findings.labels import mentions_of
from radcarve_training.runs.card import changes
from radcarve_training.runs.fine_tuning import split_by_patient
from radcarve_training.runs.judging import Contender, read_cases, verdict_on
from radcarve_training.runs.origins import Base, Origin, fine_tuned, head_encoder
from radcarve_training.runs.recipe import load_recipe, own_settings
from radcarve_training.runs.run import Run, put_model
from radcarve_training.runs.training import check_recipe

VERDICT, PAGE = "verdict.json", "verdict.html"
_SUFFIX = "+adapted"
_EXAMPLES = 4
"""How many images the page shows on which the new model is worse, and how many on which it is better."""


@dataclass(frozen=True)
class Division:
    """Each patient's images do one job: they teach, they set the thresholds, or they judge."""

    learning: Splits
    held_out: Sequence[Sample]
    notes: Sequence[str]

    @property
    def parts(self) -> tuple[Sequence[Sample], ...]:
        return self.learning.train, self.learning.val, self.held_out


def divide(samples: Sequence[Sample], base: Base, vocabulary: Vocabulary) -> Division:
    """The corpus's val and test splits judge, but for the patients of whom either model will have seen an image."""
    reported = [sample for sample in samples if sample.statements]
    learners = [sample for sample in reported if sample.split == "train"]
    others = [sample for sample in reported if sample.split != "train"]
    taught, is_starters = {image_sha256(sample.image) for sample in learners}, base.info.name == "radcarve-starter"

    def is_known(sample: Sample) -> bool:
        is_public = is_starters and starter_split(sample.id) in ("train", "val")
        return bool(is_public or seen_in(sample, base.network.seen_images) or image_sha256(sample.image) in taught)

    known = {sample.patient for sample in track(others, "Checking the held-out images") if is_known(sample)}
    held_out, notes = [sample for sample in others if sample.patient not in known], []
    if known:
        notes.append(
            f"Left out of the comparison: {wording.plural(len(known), 'patient')} with an image that the old model "
            "has already seen, or that is also listed under a patient whom the new one learns from."
        )
    if nameless := sum(not sample.patient.startswith(PSEUDONYM) for sample in reported):
        notes.append(
            f"No patient is named for {wording.plural(nameless, 'image')}, so each study counts as a patient. If one "
            "person has several, the comparison flatters the new model: add a column `patient` or `MRN`."
        )
    splits = split_by_patient(learners, vocabulary)
    val = [sample.model_copy(update={"split": "val"}) for sample in splits.val]
    return Division(Splits(splits.train, val), held_out, notes)


class Count(Record):
    """The images that have one finding, and how many it needs: to learn from, to set thresholds, and to judge."""

    finding: str
    has: tuple[int, int, int]
    needs: tuple[int, int, int]
    plan: str

    @property
    def can_be_learnt(self) -> bool:
        return self.has[0] >= self.needs[0] and self.has[1] >= self.needs[1]

    @property
    def cells(self) -> list[str]:
        pairs = zip(self.has, self.needs, strict=True)
        return [f"{has:,}" if has >= needs else f"{has:,} (needs {needs:,})" for has, needs in pairs]


class Outcome(Verdict):
    """The content of verdict.json."""

    schema_version: Literal[1] = 1
    old: ModelInfo
    new: ModelInfo
    division: tuple[int, int, int]
    """The images that taught, that set the thresholds, and that judged."""
    counts: tuple[Count, ...]
    changes: tuple[str, ...]
    notes: tuple[str, ...]


class Adaptation:
    """Making one checks the base model, the encoder and the recipe, before any report is read."""

    def __init__(
        self, base: Path, output: Path, encoder: str | None = None, source: str | None = None, device: str | None = None
    ) -> None:
        if base.resolve().is_relative_to(output.resolve()) and base.resolve().name.startswith("model"):
            raise RadCarveError(f"{base} would be replaced by this run; give another folder with -o")
        self.base, self.output, self.device = Base(base), output, device
        self.target = parallel.start(device)
        if parallel.accelerator().num_processes > 1:
            raise RadCarveError("adapt runs in one process; for several GPUs, use `radcarve train --from`")
        self.source = source or ("adapt-encoder" if encoder else "adapt")
        self.recipe, self.origins = load_recipe(self.source), fine_tuned(self.base, detector=False)
        if "name" not in own_settings(self.source):
            version = self.base.info.version.removesuffix(_SUFFIX) + _SUFFIX
            self.recipe = self.recipe.model_copy(update={"name": self.base.info.name, "version": version})
        if encoder:
            own = head_encoder(encoder, self.base.network)
            head = self.base.network.config.finding_head
            if head and head.encoder != own:
                self.origins["finding_head"] = Origin(self.base, kept=False, encoder=own)
            console.print(f"{encoder} reads {own.preprocess.size} pixels, with mean {own.mean} and std {own.std}")
        check_recipe(self.source, self.recipe, self.origins, vocabulary=None)

    def run(self, samples: Sequence[Sample], vocabulary: Vocabulary, cache: Path | None) -> Outcome:
        """Write the model, verdict.json and the page. Called again, it goes on from where it stopped."""
        check_recipe(self.source, self.recipe, self.origins, vocabulary)
        if strange := self.base.network.calibration.sites.keys() - {*vocabulary.findings, LUNG_ABNORMALITY}:
            raise RadCarveError(f"the model knows {', '.join(sorted(strange))}; give its vocabulary with --vocabulary")
        for name in (VERDICT, PAGE):  # They must never stand beside a model that they did not judge.
            (self.output / name).unlink(missing_ok=True)
        division = divide(samples, self.base, vocabulary)
        counts = tuple(self._counts(division, vocabulary))
        console.print("\n".join([*_table(division, counts), *division.notes, ""]))

        notes = list(division.notes)
        if any(count.can_be_learnt for count in counts):
            data = Dataset({"reports": division.learning}, vocabulary)
            run = Run(data, self.recipe, self.output, cache, self.target, self.origins, _announce)
            run.train()
            model = run.save(self.output)
            del run
        else:
            notes.append("No finding has enough examples to learn from, so the new model is a copy of the old one.")
            model = put_model(self.output, partial(shutil.copytree, self.base.folder, copy_function=shutil.copyfile))

        console.print(f"Comparing the two models on {wording.plural(len(division.held_out), 'held-out image')}")
        old, new = (Contender(folder, cache, self.device) for folder in (self.base.folder, model))
        cases = read_cases(old, new, division.held_out, vocabulary)
        outcome = Outcome(
            **dict(verdict_on(cases, vocabulary)),
            old=old.info,
            new=new.info,
            division=(len(division.learning.train), len(division.learning.val), len(division.held_out)),
            counts=counts,
            changes=() if old.info == new.info else tuple(changes(old.network.calibration, new.network.calibration)),
            notes=tuple(notes),
        )
        examples = [
            (is_better, sample, old.text(sample), new.text(sample))
            for is_better, sample in _examples(cases, division.held_out, vocabulary)
        ]
        html = page.render(__package__, "verdict.html", outcome=outcome, words=WORDS, examples=examples)
        write_atomically(self.output / PAGE, html.encode())
        write_atomically(self.output / VERDICT, f"{outcome.model_dump_json(indent=1)}\n".encode())
        return outcome

    def _counts(self, division: Division, vocabulary: Vocabulary) -> Iterator[Count]:
        """Each finding that the reports or the model state, commonest first."""
        calibration, settings = self.base.network.calibration, self.recipe.calibration
        found = [Counter(name for each in part for name in mentions_of(each, vocabulary)) for part in division.parts]
        everywhere = sum(found, Counter[str]())
        for name in dict.fromkeys([*(name for name, _ in everywhere.most_common()), *calibration.assessed]):
            if name not in vocabulary.findings or vocabulary.findings[name].fallback:
                continue
            is_stated = name in calibration.assessed
            to_set = settings.min_examples_to_revise if is_stated else settings.min_val_examples
            has = found[0][name], found[1][name], found[2][name]
            needs = self.recipe.finding_head.min_examples, to_set, FEWEST
            count = Count(finding=name, has=has, needs=needs, plan="tune" if is_stated else "add")
            if not count.can_be_learnt:
                plan = "leave unchanged" if is_stated else "cannot add"
                if has[0]:  # A fifth of the examples set the thresholds.
                    short = max(needs[0] / has[0], 5 * needs[1] / (has[0] + has[1]), 1.1)
                    plan += f"; about {ceil(short * sum(map(len, division.parts)) / 100) * 100:,} reports would do"
                count = count.model_copy(update={"plan": plan})
            yield count


def _announce(part: str) -> None:
    console.print(f"Training the {part.replace('_', ' ')}")


def _table(division: Division, counts: Sequence[Count]) -> Iterator[str]:
    rows = [
        ["images", "to learn from", "to set thresholds", "to judge", "plan"],
        ["all", *(f"{len(part):,}" for part in division.parts), ""],
        *([count.finding, *count.cells, count.plan] for count in counts),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows)


def _examples(cases: Sequence[Case], samples: Sequence[Sample], vocabulary: Vocabulary) -> list[tuple[bool, Sample]]:
    """The images on which the new model makes the most further errors, and then those on which it mends the most."""

    def gain(case: Case) -> int:
        old, new = (case.compare(draft, vocabulary) for draft in (case.old, case.new))
        return len(old.missed) + len(old.false) - len(new.missed) - len(new.false)

    ranked = sorted(zip(map(gain, cases), samples, strict=True), key=lambda pair: -abs(pair[0]))
    worse, better = ([sample for gained, sample in ranked if gained * sign > 0][:_EXAMPLES] for sign in (-1, 1))
    return [*((False, sample) for sample in worse), *((True, sample) for sample in better)]
