"""Whether a finding is stated on the right side."""

from collections import Counter
from collections.abc import Callable

from radcarve.anatomy.regions import SIDES
from radcarve_training.evaluation.bootstrap import share
from radcarve_training.evaluation.labeller import Findings, family_sides
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Row, Table
from radcarve_training.evaluation.trial import Trial

_SCORED = ("opacity", "pleural effusion")

Test = Callable[[str, str | None, str | None], bool]
"""Of a stated finding, its stated side, and the reference's side."""


def sides(trial: Trial, reference: Reference) -> list[Table]:
    vocabulary = trial.cohort.vocabulary
    expected = [family_sides(truth.findings, vocabulary) if truth else None for truth in reference.truths]
    said = {column: [family_sides(one, vocabulary) for one in each] for column, each in trial.statements.items()}
    seen = Counter(item for truth in reference.training for item in family_sides(truth.findings, vocabulary).items())
    shown = trial.assessed or {name for each in said["system"] for name in each}
    fixed: Findings = {
        name: "left" if seen[name, "left"] > seen[name, "right"] else "right" for name, _ in seen if name in shown
    }
    said["fixed"] = [fixed] * len(expected)

    def count(found: list[Findings], test: Test) -> list[int]:
        return [
            0 if theirs is None else sum(test(name, side, theirs.get(name)) for name, side in ours.items())
            for ours, theirs in zip(found, expected, strict=True)
        ]

    def row(name: str, among: Test, hit: Test, **fields: str | None) -> Row:
        shares = {
            column: share(count(found, lambda *each: among(*each) and hit(*each)), count(found, among))
            for column, found in said.items()
        }
        return trial.row(name, shares, count(said["system"], among), counted="findings", **fields)

    def one_sided(_: str, ours: str | None, theirs: str | None) -> bool:
        return ours in SIDES and theirs in SIDES

    def agrees(_: str, ours: str | None, theirs: str | None) -> bool:
        return ours == theirs

    rows = [
        row("Side agrees", one_sided, agrees, headline="Side agrees"),
        row("Side agrees, effusion and opacity", lambda *each: each[0] in _SCORED and one_sided(*each), agrees),
        row(
            "Stated with the side withheld",
            lambda *_: True,
            lambda _, ours, __: ours is None,
            better=None,
            headline="Stated with the side withheld",
        ),
        row("Stated on both sides", lambda *_: True, lambda _, ours, __: ours == "both", better=None),
        row(
            "Stated on one side, of those that the reference has on both",
            lambda _, __, theirs: theirs == "both",
            lambda _, ours, __: ours in SIDES,
            better="lower",
        ),
    ]
    note = (
        f"Agreement is over the findings that the text and {reference.name} both put on one side. Only findings that "
        "commonly have a side count. The fixed report states each on its commoner side in training."
    )
    return [trial.table("sides", "Sides", rows, note)]
