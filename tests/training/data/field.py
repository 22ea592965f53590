"""Made-up reports with model-labelled answers, and the check of a reading against them."""

import csv
from pathlib import Path

from radcarve.language.documents.linking import link_report
from radcarve.language.reading import read
from tests.language.helper import VOCABULARY

CASES = Path(__file__).with_name("reports")


def cases(name):
    with (CASES / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def labels(report):
    """What training reads in the stored statements: (finding, status, side)."""
    linked = link_report(report, VOCABULARY)
    texts = [statement.text for statement in linked.statements + linked.impression]
    return {(each.finding, each.status, each.side) for text in texts for each in read(text, VOCABULARY).mentions}


def mistakes(case):
    """An answer is `name` or `name:side`. A stated finding must be on exactly that side."""
    sides = {}
    for finding, status, side in labels(case["report"]):
        if status != "absent":
            sides.setdefault(finding, set()).update({"right", "left"} if side == "both" else {side} - {None})
    wrong = []
    for answer in filter(None, case["states"].split(";")):
        name, _, side = answer.partition(":")
        if name not in sides or (side and sides[name] != ({"right", "left"} if side == "both" else {side})):
            wrong.append(f"missed {answer}")
    for answer in filter(None, case["does not state"].split(";")):
        name, _, side = answer.partition(":")
        if name in sides and (not side or side in sides[name]):
            wrong.append(f"stated {answer}")
    return wrong
