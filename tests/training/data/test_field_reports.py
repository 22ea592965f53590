"""Whole reports in many hospitals' styles. All are made up, and their answers are model-labelled."""

import random
import textwrap

import pytest

from tests.training.data.field import CASES, cases, labels, mistakes

MISREAD = {
    "styles_1-87": '"CM" alone cannot be told from centimetres',
    "styles_2-80": '"thickening" with no part is not taken for pleural',
}
NARROW = dict.fromkeys(
    ("styles_2-6", "styles_4-9", "styles_4-38", "styles_4-98", "styles_5-22"),
    "with one word on each line, nothing shows where an entry without a full stop ended",
)


def every_case(failing):
    named = {
        f"{path.stem}-{number}": case
        for path in sorted(CASES.glob("*.csv"))
        for number, case in enumerate(cases(path.stem), 1)
    }
    marks = {name: pytest.mark.xfail(reason=reason, strict=True) for name, reason in failing.items()}
    return [pytest.param(case, id=name, marks=marks.get(name, ())) for name, case in named.items()]


@pytest.mark.parametrize("case", every_case(MISREAD))
def test_a_report_is_read_rightly(case):
    assert mistakes(case) == []


def test_a_wrong_reading_is_noticed():
    case = {"report": "Left effusion.", "states": "pleural effusion:right;edema", "does not state": "pleural effusion"}
    assert len(mistakes(case)) == 3


def wrapped(report, width):
    return "\n".join(textwrap.fill(line, width, break_long_words=False) for line in report.split("\n"))


@pytest.mark.parametrize("case", every_case(NARROW))
def test_wrapping_case_and_line_ends_change_no_label(case):
    report = case["report"]
    seeded = random.Random(report)
    mixed = "".join(seeded.choice((letter.lower(), letter.upper())) for letter in report)
    variants = [
        report.upper(),
        report.lower(),
        mixed,
        *(report.replace("\n", end) for end in ("\r\n", "\r", "\\.br\\")),
    ]
    variants += (wrapped(report, width) for width in (1, *seeded.sample(range(2, 80), 5)))
    expected = labels(report)
    for variant in dict.fromkeys(variants):
        assert labels(variant) == expected, variant
