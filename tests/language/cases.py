"""Made-up reports with model-labelled answers, and the check of a reading against them.

An answer is complete. `states` lists every finding that is present or possible, as `name` or `name:side`, or says
"set aside". `name:*` leaves the side open, where the text does not settle it or several devices have their own.
`unknown` lists findings that must be left unknown, and `known` those that must not be.
"""

import csv
from pathlib import Path

from radcarve.language.documents.findings import read_findings
from tests.language.helper import VOCABULARY

CASES = Path(__file__).with_name("reports")
SET_ASIDE = "set aside"


def cases(name):
    with (CASES / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def stated(read):
    """The catch-all findings, such as "other abnormality", have no right answer and are left out."""
    if read.problem:
        return {SET_ASIDE}
    return {
        f"{name}:{each.side}" if each.side else name
        for name, each in read.exact.items()
        if each.status in ("present", "possible") and not VOCABULARY.findings[name].fallback
    }


def mistakes(case):
    read = read_findings(case["report"], VOCABULARY)
    states, unknown, known = (
        set(filter(None, case.get(name, "").split(";"))) for name in ("states", "unknown", "known")
    )
    left_unknown = {name for name, each in read.exact.items() if each.status == "unknown"}
    ours = {either if (either := f"{each.partition(':')[0]}:*") in states else each for each in stated(read)}
    return sorted(
        [f"missed {each}" for each in states - ours]
        + [f"stated {each}" for each in ours - states]
        + [f"not unknown {each}" for each in unknown - left_unknown]
        + [f"unknown {each}" for each in known & left_unknown]
    )
