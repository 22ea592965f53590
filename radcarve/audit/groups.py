"""The studies by sex, age, view, device and the table's own columns, and the groups that fare worse."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from scipy.stats import fisher_exact

from radcarve.audit.comparison import Pair
from radcarve.audit.results import Gap, Group, Score
from radcarve.audit.scores import proportion, score_findings
from radcarve.audit.signed import COLUMNS
from radcarve.errors import RadCarveError
from radcarve.imaging.exam import SEXES
from radcarve.scoring.statistics import FEWEST
from radcarve.util.tables import plain

UNKNOWN, OTHER = "unknown", "other values"
WIDE_GAP = 0.2
"""A gap this wide is listed even when it may be chance, since a small trial can seldom prove one."""
_LEVEL = 0.05
_MOST_GROUPS = 12
_AGES = {80: "80 and over", 60: "60–79", 40: "40–59", 0: "under 40"}
_OVER_ANY_AGE = 130
_PERSONAL = re.compile(r"name|mrn|birth|dob|date|time|patient(id|no|number)?$")

Grouping = Callable[[Pair], str | None]


def score_groups(pairs: Sequence[Pair], findings: Collection[str], by: Sequence[str]) -> dict[str, dict[str, Group]]:
    """Each grouping that divides the studies. `by` names columns to group by, however many values they have."""
    groupings: dict[str, Grouping] = {"sex": _sex, "age": _age, "view": _view, "device": _device, "model": _model}
    scored = {}
    for name, grouping in (groupings | _columns(pairs, by, groupings)).items():
        members: dict[str, list[Pair]] = {}
        for pair in pairs:
            members.setdefault(grouping(pair) or UNKNOWN, []).append(pair)
        if len(members) > 1:
            order = sorted(members, key=lambda value: (value in (OTHER, UNKNOWN), value != _AGES[0], value))
            scored[name] = {
                value: Group(studies=len(members[value]), findings=score_findings(members[value], findings))
                for value in order
            }
    return scored


def find_gaps(groups: Mapping[str, Mapping[str, Group]], totals: Mapping[str, Score]) -> tuple[Gap, ...]:
    """The surest first. Each is by Fisher's exact test, with Bonferroni's correction."""
    tested = list(_compare(groups, totals))
    gaps = []
    for gap in sorted(tested, key=lambda each: each.p):
        excess, sure = (gap.rate.value or 0) - (gap.others.value or 0), gap.p * len(tested) < _LEVEL
        if excess >= WIDE_GAP or (sure and excess > 0):
            gaps.append(gap.model_copy(update={"beyond_chance": sure}))
    return tuple(gaps)


def _compare(groups: Mapping[str, Mapping[str, Group]], totals: Mapping[str, Score]) -> Iterator[Gap]:
    for by, value, group in ((by, *item) for by, own in groups.items() for item in own.items()):
        for name, own in group.findings.items():
            whole = totals[name]
            tables = {
                "missed": ((own.fn, own.tp), (whole.fn - own.fn, whole.tp - own.tp)),
                "false": ((own.fp, own.tn), (whole.fp - own.fp, whole.tn - own.tn)),
            }
            for error, table in tables.items():
                if min(map(sum, table)) >= FEWEST:
                    rate, others = (proportion(wrong, wrong + right) for wrong, right in table)
                    found = {"by": by, "group": value, "finding": name, "error": error, "rate": rate, "others": others}
                    p = fisher_exact(table, alternative="greater").pvalue
                    yield Gap.model_validate({**found, "p": p, "beyond_chance": False})


def _columns(pairs: Sequence[Pair], by: Sequence[str], built_in: Collection[str]) -> dict[str, Grouping]:
    """Unasked, only a column with a few common values is used, so that no patient's name reaches the page."""
    headers = {plain(header): header for pair in pairs for header in pair.signed.row.cells}
    headers |= {plain(alias): name for name, aliases in COLUMNS.items() for alias in aliases if name in headers}
    if unknown := [name for name in by if plain(name) not in {*headers, *built_in}]:
        raise RadCarveError(f"--by {unknown[0]}: the table's columns are {', '.join(dict.fromkeys(headers.values()))}")
    asked = {headers.get(plain(name)) for name in by}
    groupings = {}
    for header in dict.fromkeys(headers.values()):
        values = Counter(_cell(pair, header).casefold() for pair in pairs)
        common = {value for value, count in values.items() if count >= FEWEST and value}
        is_plain = header not in COLUMNS and not _PERSONAL.search(plain(header))
        if header in asked - {"sex", "age", "view"} or (is_plain and 0 < len(common) <= _MOST_GROUPS):
            name = f"{header} (table)" if header in built_in else header
            groupings[name] = _by_cell(pairs, header, values if header in asked else common)
    return groupings


def _by_cell(pairs: Sequence[Pair], header: str, shown: Collection[str]) -> Grouping:
    spellings = {_cell(pair, header).casefold(): _cell(pair, header) for pair in reversed(pairs)}
    names = {value: spelling if value in shown or not value else OTHER for value, spelling in spellings.items()}
    return lambda pair: names[_cell(pair, header).casefold()]


def _cell(pair: Pair, header: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", pair.signed.row[header]).split())


def _sex(pair: Pair) -> str | None:
    sex = pair.study.exam.sex or SEXES.get(_cell(pair, "sex").upper())
    return sex and {"F": "female", "M": "male", "O": "other"}[sex]


def _age(pair: Pair) -> str | None:
    age: float | None = pair.study.exam.age
    with suppress(ValueError):
        age = age or float(re.sub(r" ?y\w*$", "", _cell(pair, "age").lower()).replace(",", "."))
    return next(band for least, band in _AGES.items() if age >= least) if age and 0 < age < _OVER_ANY_AGE else None


def _view(pair: Pair) -> str | None:
    written = re.search(r"\b(AP|PA)\b", _cell(pair, "view").upper())
    views = {draft.exam.view for draft in pair.study.drafts} - {None}
    return "AP and PA" if len(views) > 1 else next(iter(views), written and written[1])


def _device(pair: Pair) -> str | None:
    return pair.study.exam.device or _cell(pair, "scanner")


def _model(pair: Pair) -> str | None:
    model = pair.study.record.model
    return f"{model.name} {model.version} ({model.sha256[:8]})" if model else None
