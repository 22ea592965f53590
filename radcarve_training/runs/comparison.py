"""A fine-tuned model's findings beside its base's, on the same validation images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from radcarve.findings.calibration import Calibration
from radcarve_training.findings.calibration import HeldOut

_FEW = 5


@dataclass(frozen=True)
class Comparison:
    before: Sequence[HeldOut]
    base: Calibration
    after: Sequence[HeldOut]
    tuned: Calibration

    def __str__(self) -> str:
        """A Markdown table of each finding that either model raises, and each new one."""
        rows = [["finding", "validation examples", "AUC", "found", "false alarms", "the model may"], ["---"] * 6]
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
        return "Before and after fine-tuning:\n\n" + "\n".join(f"| {line} |" for line in lines)


def _cells(images: Sequence[HeldOut], calibration: Calibration, name: str, column: int) -> list[str]:
    if name not in calibration.findings:
        return ["-", "-", "-", "not name it"]
    own, known = calibration.findings[name], [image for image in images if image.targets.known[column]]
    allowed = "raise or deny it" if name in calibration.deniable else "raise it" if own.threshold else "not name it"
    truth = np.array([image.targets.present[column] for image in known], bool)
    if min(truth.sum(), (~truth).sum()) < _FEW:
        return ["too few"] * 3 + [allowed]
    logits = [image.scores.logit(name) for image in known]
    called = np.array([own.anywhere(logit) >= (own.threshold or np.inf) for logit in logits])
    return [
        *(f"{each:.2f}" for each in (roc_auc_score(truth, logits), called[truth].mean(), called[~truth].mean())),
        allowed,
    ]
