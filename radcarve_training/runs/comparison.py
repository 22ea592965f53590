"""A fine-tuned model's findings beside its base's, on the same validation images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from radcarve.findings.calibration import Calibration
from radcarve.scoring.statistics import Ranking, is_enough
from radcarve_training.findings.calibration import HeldOut


@dataclass(frozen=True)
class BeforeAndAfter:
    """What a base model and the model tuned from it score on the same images."""

    before: Sequence[HeldOut]
    base: Calibration
    after: Sequence[HeldOut]
    tuned: Calibration

    def __str__(self) -> str:
        """A Markdown table of each finding that either model raises, and each new one. Then what was lost."""
        rows = [["finding", "examples", "AUC", "found", "false alarms", "stated in", "the model may"], ["---"] * 7]
        for column, name in enumerate(self.tuned.sites):
            if name in (*self.base.assessed, *self.tuned.assessed) or name not in self.base.sites:
                cells = zip(
                    _cells(self.before, self.base, name, column),
                    _cells(self.after, self.tuned, name, column),
                    strict=True,
                )
                examples = sum(bool(image.targets.present[column]) for image in self.after)
                rows.append([name, str(examples), *(old if old == new else f"{old} → {new}" for old, new in cells)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (" | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
        table = "\n".join(f"| {line} |" for line in lines)
        title = f"Before and after fine-tuning, on {len(self.after):,} validation images:"
        return "\n\n".join([title, table, *self._losses()])

    def _losses(self) -> Iterator[str]:
        before, after = _abilities(self.base), _abilities(self.tuned)
        for ability, names in before.items():
            lost = [name for name in names if name not in after[ability]]
            if lost := [name for name in lost if ability == "raise" or name in after["raise"]]:
                yield f"The tuned model may no longer {ability}: {', '.join(lost)}."


def _abilities(calibration: Calibration) -> dict[str, Sequence[str]]:
    sided = [name for name in calibration.assessed if calibration.findings[name].side_margin is not None]
    return {"raise": calibration.assessed, "deny": calibration.deniable, "give the side of": sided}


def _cells(images: Sequence[HeldOut], calibration: Calibration, name: str, column: int) -> list[str]:
    """The count of images in which it is stated needs no labels, so it shows a finding fade that the corpus lacks."""
    if name not in calibration.findings:
        return ["-", "-", "-", "0", "not name it"]
    own = calibration.findings[name]
    allowed = "raise or deny it" if name in calibration.deniable else "raise it" if own.threshold else "not name it"
    logits = np.array([image.scores.logit(name) for image in images])
    called = np.array([own.anywhere(logit) >= (own.threshold or np.inf) for logit in logits])
    known, present = np.array([(image.targets.known[column], image.targets.present[column]) for image in images]).T
    absent = known & ~present
    if not is_enough(present.sum(), absent.sum()):
        return ["too few"] * 3 + [str(called.sum()), allowed]
    figures = Ranking(logits, present & known, absent).value, called[present].mean(), called[absent].mean()
    return [*(f"{each:.2f}" for each in figures), str(called.sum()), allowed]
