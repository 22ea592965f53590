"""The studies by sex, age, view, device and the table's own columns, and the groups that fare worse."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
from scipy.stats import fisher_exact

from radcarve.audit.results import FindingScore, Gap, Group
from radcarve.audit.scores import RESAMPLES, ComparedStudy, Outcomes
from radcarve.errors import RadCarveError
from radcarve.imaging.exam import SEXES
from radcarve.language.documents.table import COLUMNS
from radcarve.scoring.statistics import LEVEL, Bootstrap, is_enough, proportion
from radcarve.util.tables import plain

UNKNOWN, OTHER = "unknown", "other values"
WIDE_GAP = 0.2
"""A gap this wide is listed even when it may be chance, since a small trial can seldom prove one."""
HARMLESS = (
    *("ward", "department", "service", "site", "hospital", "facility", "institution", "patient class", "patient type"),
    *("setting", "priority", "urgency", "modality", "manufacturer", "exam", "procedure", "race", "ethnicity"),
)
"""The columns that are grouped by unasked. Any other may name a patient or a radiologist."""
_MOST_GROUPS, _MOST_ASKED = 12, 100
_AGES = {80: "80 and over", 60: "60–79", 40: "40–59", 0: "under 40"}
_OVER_ANY_AGE = 130

Grouping = Callable[[ComparedStudy], str | None]


def score_groups(outcomes: Outcomes, by: Sequence[str]) -> dict[str, dict[str, Group]]:
    """Each grouping that divides the studies. `by` names further columns to group by."""
    groupings: dict[str, Grouping] = {"sex": _sex, "age": _age, "view": _view, "device": _device, "model": _model}
    scored = {}
    for name, grouping in (groupings | _columns(outcomes.studies, by, groupings)).items():
        members: dict[str, list[int]] = {}
        for at, each in enumerate(outcomes.studies):
            members.setdefault(grouping(each) or UNKNOWN, []).append(at)
        if len(members) > 1:
            order = sorted(members, key=lambda value: (value in (OTHER, UNKNOWN), value != _AGES[0], value))
            scored[name] = {value: _group(outcomes, members[value]) for value in order}
    return scored


def _group(outcomes: Outcomes, members: Sequence[int]) -> Group:
    bootstrap, studies = Bootstrap(len(members), resamples=RESAMPLES), np.array(members)
    scores = {name: column[studies].score(bootstrap) for name, column in outcomes.columns.items()}
    return Group(studies=len(members), findings=scores)


def find_gaps(groups: Mapping[str, Mapping[str, Group]], totals: Mapping[str, FindingScore]) -> tuple[Gap, ...]:
    """The surest first. Each is by Fisher's exact test, with Bonferroni's correction."""
    tested = list(_compare(groups, totals))
    gaps = []
    for gap in sorted(tested, key=lambda each: each.p):
        excess, sure = (gap.rate.value or 0) - (gap.others.value or 0), gap.p * len(tested) < LEVEL
        if excess >= WIDE_GAP or (sure and excess > 0):
            gaps.append(gap.model_copy(update={"beyond_chance": sure}))
    return tuple(gaps)


def _compare(groups: Mapping[str, Mapping[str, Group]], totals: Mapping[str, FindingScore]) -> Iterator[Gap]:
    for by, value, group in ((by, *item) for by, own in groups.items() for item in own.items()):
        for name, own in group.findings.items():
            whole = totals[name]
            tables = {
                "missed": ((own.fn, own.tp), (whole.fn - own.fn, whole.tp - own.tp)),
                "false": ((own.fp, own.tn), (whole.fp - own.fp, whole.tn - own.tn)),
            }
            for error, table in tables.items():
                if is_enough(*map(sum, table)):
                    rate, others = (proportion(wrong, wrong + right) for wrong, right in table)
                    found = {"by": by, "group": value, "finding": name, "error": error, "rate": rate, "others": others}
                    p = fisher_exact(table, alternative="greater").pvalue
                    yield Gap.model_validate({**found, "p": p, "beyond_chance": False})


def _columns(studies: Sequence[ComparedStudy], by: Sequence[str], built_in: Collection[str]) -> dict[str, Grouping]:
    """Unasked, a harmless column is used if it has a few common values, and its rare values are not shown."""
    present = dict.fromkeys(header for each in studies for header, cell in each.signed.row.cells.items() if cell)
    headers = {plain(header): header for header in present}
    headers |= {plain(alias): name for name, aliases in COLUMNS.items() for alias in aliases if name in present}
    if unknown := [name for name in by if plain(name) not in {*headers, *built_in}]:
        raise RadCarveError(f"--by {unknown[0]}: the table's columns are {', '.join(present)}")
    asked = {headers.get(plain(name)) for name in by} - {"sex", "age", "view"}
    groupings = {}
    for header in (each for each in present if each in asked or plain(each) in map(plain, HARMLESS)):
        values = Counter(_cell(each, header).casefold() for each in studies)
        common = [value for value, count in values.most_common() if value and (header in asked or is_enough(count))]
        if header in asked or 0 < len(common) <= _MOST_GROUPS:
            name = f"{header} (table)" if header in built_in else header
            groupings[name] = _by_cell(studies, header, set(common[:_MOST_ASKED]))
    return groupings


def _by_cell(studies: Sequence[ComparedStudy], header: str, shown: Collection[str]) -> Grouping:
    spellings = {_cell(each, header).casefold(): _cell(each, header) for each in reversed(studies)}
    names = {value: spelling if value in shown or not value else OTHER for value, spelling in spellings.items()}
    return lambda each: names[_cell(each, header).casefold()]


def _cell(pair: ComparedStudy, header: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", pair.signed.row[header]).split())


def _sex(pair: ComparedStudy) -> str | None:
    sex = pair.study.lead.exam.sex or SEXES.get(_cell(pair, "sex").upper())
    return sex and {"F": "female", "M": "male", "O": "other"}[sex]


def _age(pair: ComparedStudy) -> str | None:
    age: float | None = pair.study.lead.exam.age
    with suppress(ValueError):
        age = age or float(re.sub(r" ?y\w*$", "", _cell(pair, "age").lower()).replace(",", "."))
    return next(band for least, band in _AGES.items() if age >= least) if age and 0 < age < _OVER_ANY_AGE else None


def _view(pair: ComparedStudy) -> str | None:
    written = re.search(r"\b(AP|PA)\b", _cell(pair, "view").upper())
    views = {draft.exam.view for draft in pair.study.drafts} - {None}
    return "AP and PA" if len(views) > 1 else next(iter(views), written and written[1])


def _device(pair: ComparedStudy) -> str | None:
    return pair.study.lead.exam.device or _cell(pair, "scanner")


def _model(pair: ComparedStudy) -> str | None:
    model, site = pair.study.lead.model, f", site {pair.study.lead.site[:4]}" if pair.study.lead.site else ""
    return f"{model.name} {model.version} ({model.sha256[:8]}{site})" if model else None
