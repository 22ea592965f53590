"""Whole reports in many hospitals' styles. All are made up, and their answers are model-labelled."""

import random
import textwrap

import pytest

from radcarve.language.documents.findings import read_findings
from tests.language.cases import CASES, cases, mistakes
from tests.language.helper import VOCABULARY

EVERY_CASE = [
    pytest.param(case, id=f"{path.stem}-{number}")
    for path in sorted(CASES.glob("*.csv"))
    for number, case in enumerate(cases(path.stem), 1)
]


@pytest.mark.parametrize("case", EVERY_CASE)
def test_a_report_is_read_rightly(case):
    assert mistakes(case) == []


def test_every_kind_of_wrong_reading_is_noticed():
    case = {
        "report": "Left effusion. Cardiomegaly. The hila are stable.",
        "states": "pleural effusion:right",
        "unknown": "edema",
        "known": "hilar enlargement",
    }
    assert mistakes(case) == [
        "missed pleural effusion:right",
        "not unknown edema",
        "stated cardiomegaly",
        "stated pleural effusion:left",
        "unknown hilar enlargement",
    ]


def labels(report):
    return {(name, each.status, each.side) for name, each in read_findings(report, VOCABULARY).exact.items()}


def wrapped(report, width):
    return "\n".join(textwrap.fill(line, width, break_long_words=False) for line in report.split("\n"))


@pytest.mark.parametrize("case", [each for each in EVERY_CASE if each.values[0]["kind"] != "markup"])
def test_wrapping_case_and_line_ends_change_no_label(case):
    report = case["report"]
    seeded = random.Random(report)
    mixed = "".join(seeded.choice((letter.lower(), letter.upper())) for letter in report)
    widths = seeded.sample(range(30, 81), 3)
    variants = [report.upper(), mixed, report.replace("\n", seeded.choice(("\r\n", "\r", "\\.br\\")))]
    variants += (wrapped(report, width) for width in widths)
    expected = labels(report)
    for variant in dict.fromkeys(variants):
        assert labels(variant) == expected, variant
