"""Measures the linker on Open-i: how many sentences get a set, and how its findings and sides agree with MeSH.

python benchmarks/linker.py DATA/openi/reports.csv [--split val] [--vocabulary extra.yaml]
"""

import argparse
import csv
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from radcarve.anatomy.regions import Side, side_of
from radcarve.language.documents.report import NOT_IN_IMAGE, read_report
from radcarve.language.documents.table import ReportText
from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary, load_vocabulary
from radcarve_training.data import mesh
from radcarve_training.data.linking import Linked, statements_of
from radcarve_training.data.readers.reports import openi_redactions


@dataclass
class LinkerCounts:
    sentences: Counter[str] = field(default_factory=Counter)
    """Every sentence of the Findings sections: "linked", or why it was not."""
    sides: Counter[str] = field(default_factory=Counter)
    """Every one-sided coded finding: the side that the linker gave it is the "same", "opposite", "both" or "none"."""
    findings: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def linked(self) -> float:
        return self.sentences["linked"] / self.sentences.total()

    @property
    def side_agreement(self) -> float:
        return self.sides["same"] / self.sides.total()

    @property
    def agreement(self) -> float:
        """Micro-F1 against the codes, over the three groups that evaluation scores."""
        total = sum((self.findings[f"group: {group}"] for group in mesh.GROUPS), Counter[str]())
        return 2 * total["both"] / (total["stated"] + total["coded"])


def measure(reports: Path, split: str, vocabulary: Vocabulary) -> LinkerCounts:
    tally = LinkerCounts()
    with reports.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    for row in rows:
        linked = _link(row, vocabulary)
        fates = (
            "linked" if statements_of(e, vocabulary) else e.reason.partition(";")[0] or NOT_IN_IMAGE
            for e in linked.entries
            if e.section == "findings"
        )
        tally.sentences.update(fates)
        if row["mesh"] == "No Indexing":
            continue
        statements = linked.statements + linked.impression
        stated = [
            (mention.finding, mention.side or _side_of_set(statement.regions))
            for statement in statements
            for mention in read(statement.text, vocabulary).positives
        ]
        coded = mesh.sides(row["mesh"].split(";"))
        for name, side in coded.items():
            if side in ("right", "left") and vocabulary.findings[name].sided:
                ours = mesh.joint_side(given for finding, given in stated if finding == name)
                tally.sides[{side: "same", "both": "both", None: "none"}.get(ours, "opposite")] += 1
        names = {finding for finding, _ in stated} & mesh.CODED
        _count(tally, names, set(coded))
        _count(tally, *({f"group: {group}" for group in mesh.groups_of(each)} for each in (names, coded)))
    return tally


def _link(row: dict[str, str], vocabulary: Vocabulary) -> Linked:
    """A report that is set aside states nothing, and so counts against the agreement."""
    try:
        text = ReportText(findings=row["findings"], impression=row["impression"])
        return Linked(read_report(text, vocabulary, openi_redactions()), vocabulary)
    except ValueError:
        return Linked((), vocabulary)


def _side_of_set(regions: tuple[str, ...]) -> Side | None:
    sides = {side_of(region) for region in regions} - {None}
    return sides.pop() if len(sides) == 1 else None


def _count(tally: LinkerCounts, stated: set[str], coded: set[str]) -> None:
    for name in stated | coded:
        tally.findings[name].update(
            stated=int(name in stated), coded=int(name in coded), both=int(name in stated & coded)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--split", choices=("train", "val", "test"), default="val")
    parser.add_argument("--vocabulary", type=Path, nargs="*", default=[])
    args = parser.parse_args()
    tally = measure(args.reports, args.split, load_vocabulary(*args.vocabulary))

    print(f"Findings sentences with a set: {tally.linked:.1%} of {tally.sentences.total()}")
    for why, number in tally.sentences.most_common():
        print(f"  {number:6d} {why}")
    print(f"One-sided findings on the coded side: {tally.side_agreement:.1%} of {tally.sides.total()}")
    for kind in ("same", "opposite", "both", "none"):
        print(f"  {tally.sides[kind]:6d} {kind}")
    print(f"Agreement with the codes, as micro-F1 over {', '.join(mesh.GROUPS)}: {tally.agreement:.3f}")
    print(f"{'finding':26}{'coded':>6}{'stated':>7}{'precision':>10}{'recall':>7}")
    for name, count in sorted(tally.findings.items(), key=lambda item: -item[1]["coded"]):
        precision, recall = (f"{count['both'] / count[of]:.2f}" if count[of] else "-" for of in ("stated", "coded"))
        print(f"{name:26}{count['coded']:6d}{count['stated']:7d}{precision:>10}{recall:>7}")


if __name__ == "__main__":
    main()
