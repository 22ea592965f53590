"""The figures that the paper gives for Chest ImaGenome, and the same ones counted on a user's copy."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from radcarve.anatomy.pruning import bank_of
from radcarve.anatomy.regions import REGIONS
from radcarve_training.data.sample import Split, Statement
from radcarve_training.data.supervision import build_units


class PublishedCounts:
    """It counts the text as published, before safety rule 3 takes anything out. Unit figures are of training."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.reports: Counter[int] = Counter()

    def add(self, split: Split, statements: Sequence[Statement], boxes: int) -> None:
        self.counts.update({split: 1, f"{split} with all boxes": int(boxes == len(REGIONS))})
        if split != "train":
            return
        units = list(zip(build_units(statements, rules=()), build_units(statements), strict=True))
        self.reports[len(units)] += 1
        for before, after in units:
            self.counts.update(["units", bank_of(after.regions)])
            self.counts.update(sets=int(before.regions != after.regions), texts=int(before.text != after.text))
            for name, unit in (("before", before), ("after", after)):
                self.counts.update({f"size {name}": len(unit.regions), f"multiple {name}": int(len(unit.regions) > 1)})

    def rows(self) -> list[tuple[str, float, float]]:
        """Each figure's name, its value here, and its published value."""
        counts, units = self.counts, max(self.counts["units"], 1)

        def percent(name: str) -> float:
            return round(100 * counts[name] / units, 2)

        return [
            ("training images", counts["train"], 166_504),
            ("validation images", counts["val"], 15_658),
            ("test images", counts["test"], 32_711),
            ("test images with all boxes", counts["test with all boxes"], 31_271),
            ("training units", counts["units"], 758_717),
            ("sets that pruning changes, %", percent("sets"), 58.12),
            ("texts that pruning changes, %", percent("texts"), 45.78),
            ("mean set size before pruning", round(counts["size before"] / units, 3), 3.015),
            ("mean set size after pruning", round(counts["size after"] / units, 3), 2.125),
            ("sets of two or more before pruning, %", percent("multiple before"), 85.15),
            ("sets of two or more after pruning, %", percent("multiple after"), 71.31),
            ("Broad sets, %", percent("broad"), 81.87),
            ("Cross sets, %", percent("cross"), 10.81),
            ("Specific sets, %", percent("specific"), 7.32),
            ("units in a report, median", self._quantile(0.5), 4),
            ("units in a report, 99th percentile", self._quantile(0.99), 9),
        ]

    def _quantile(self, share: float) -> int:
        sizes = sorted(self.reports)
        below = accumulate(self.reports[size] for size in sizes)
        return next(
            (size for size, count in zip(sizes, below, strict=True) if count >= share * self.reports.total()), 0
        )
