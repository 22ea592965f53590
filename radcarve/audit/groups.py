"""The studies by sex, age, view, device, week and the table's own columns, and where the drafts fare differently."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import accumulate, starmap
from statistics import median

from scipy.stats import fisher_exact, mannwhitneyu

from radcarve.audit.results import FindingScore, Gap, Group, Week
from radcarve.audit.scores import RESAMPLES, ComparedStudy, FindingOutcomes, Outcomes
from radcarve.audit.studies import AuditedStudy, grouped
from radcarve.errors import RadCarveError
from radcarve.imaging.exam import SEXES
from radcarve.language.documents.table import COLUMNS
from radcarve.scoring.statistics import LEVEL, Bootstrap, Estimate, is_enough, proportion
from radcarve.scoring.wording import percent
from radcarve.util.tables import plain

UNKNOWN, OTHER = "unknown", "other values"
WIDE_GAP = 0.2
"""A gap this wide is listed even when it may be chance, since a small trial can seldom prove one."""
HARMLESS = (
    *("ward", "department", "service", "site", "hospital", "facility", "institution", "patient class", "patient type"),
    *("setting", "priority", "urgency", "modality", "manufacturer", "exam", "procedure", "race", "ethnicity"),
)
"""The columns that are grouped by unasked. Any other may name a patient or a radiologist."""
BASELINE_WEEKS = 4
DRIFT_LEVEL = 0.01
"""The most often that a week is flagged by chance, over all its measures."""
LEAST_CHANGE = 0.03
"""In a rate, or in the median unfamiliarity. A busy site would otherwise be flagged for changes that do not matter."""
_WEEKLY = {
    "agreement": "agreement with the signed reports",
    "refused": "the share of studies with no draft",
    "unfamiliar": "the share of unfamiliar images",
}
_MOST_GROUPS, _MOST_ASKED = 12, 100
_AGES = {80: "80 and over", 60: "60–79", 40: "40–59", 0: "under 40"}
_OVER_ANY_AGE = 130

Grouping = Callable[[ComparedStudy], str | None]


def score_groups(outcomes: Outcomes, by: Sequence[str]) -> dict[str, dict[str, Group]]:
    """Each grouping that divides the studies. `by` names further columns to group by."""
    groupings: dict[str, Grouping] = {"sex": _sex, "age": _age, "view": _view, "device": _device, "model": _model}
    scored = {}
    for name, grouping in (groupings | _columns(outcomes.studies, by, groupings)).items():
        values = [grouping(each) or UNKNOWN for each in outcomes.studies]
        members = grouped(range(len(values)), values.__getitem__)
        if len(members) > 1:
            order = sorted(members, key=lambda value: (value in (OTHER, UNKNOWN), value != _AGES[0], value))
            scored[name] = {value: _group(outcomes, members[value]) for value in order}
    return scored


def _group(outcomes: Outcomes, members: list[int]) -> Group:
    bootstrap = Bootstrap(len(members), resamples=RESAMPLES)
    scores = {name: FindingOutcomes(each.rows[members]).score(bootstrap) for name, each in outcomes.columns.items()}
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
    return f"{model.title} ({model.digest[:8]}{site})" if model else None


def score_weeks(studies: Sequence[AuditedStudy], outcomes: Outcomes) -> Iterator[Week]:
    """The weeks that have a study. The baseline stays put, so that a slow drift is caught too."""
    mondays = {each: day - timedelta(day.weekday()) for each in studies if (day := each.lead.date)}
    weeks = dict(sorted(grouped(mondays, mondays.__getitem__).items()))
    # The baseline is the first half of the weeks up to BASELINE_WEEKS, and more while they hold too few studies.
    enough = 1 + sum(not is_enough(total) for total in accumulate(map(len, weeks.values())))
    first = list(weeks)[: max(min(len(weeks) // 2, BASELINE_WEEKS), enough)]
    agreeing = {each.study: each.agrees for each in outcomes.studies}

    def score(start: date, own: Sequence[AuditedStudy]) -> tuple[Week, list[float]]:
        drafted, agrees = [each for each in own if each.drafts], [agreeing[each] for each in own if each in agreeing]
        known = ([draft.unfamiliarity for draft in each.drafts if draft.unfamiliarity is not None] for each in own)
        unfamiliarity = [max(each) for each in known if each]
        return Week(
            start=start,
            studies=len(own),
            agreement=_rate(agrees),
            refused=_rate([not each.drafts for each in own]),
            stated={name: _rate([each.states(name) for each in drafted]) for name in outcomes.columns},
            unfamiliarity=round(median(unfamiliarity), 3) if is_enough(len(unfamiliarity)) else None,
            unfamiliar=_rate([each > 1 for each in unfamiliarity]),
            is_baseline=start in first,
        ), unfamiliarity

    baseline = score(date.min, [study for start in first for study in weeks[start]])
    for week, unfamiliarity in starmap(score, weeks.items()):
        drift = {} if week.is_baseline else dict(_drift(week, unfamiliarity, *baseline))
        yield week.model_copy(update={"drift": drift})


def _rate(answers: Sequence[bool]) -> Estimate:
    return proportion(sum(answers), len(answers))


def _drift(week: Week, now: Sequence[float], baseline: Week, usual: Sequence[float]) -> Iterator[tuple[str, str]]:
    rates = {name: (words, getattr(week, name), getattr(baseline, name)) for name, words in _WEEKLY.items()}
    for name, rate in week.stated.items():
        rates[name] = f"the share of drafts that state {name}", rate, baseline.stated[name]
    level = DRIFT_LEVEL / (len(rates) + 1)
    for measure, (words, new, old) in rates.items():
        if new.value is not None and old.value is not None and abs(new.value - old.value) >= LEAST_CHANGE:
            table = [(each.hits, each.total - each.hits) for each in (new, old)]
            if fisher_exact(table).pvalue < level:
                yield measure, f"{words} went from {percent(old.value)} to {percent(new.value)}"
    if week.unfamiliarity is not None and baseline.unfamiliarity is not None:
        moved = abs(week.unfamiliarity - baseline.unfamiliarity) >= LEAST_CHANGE
        if moved and mannwhitneyu(now, usual).pvalue < level:
            change = f"from {baseline.unfamiliarity:.2f} to {week.unfamiliarity:.2f}"
            yield "unfamiliarity", f"the images' median unfamiliarity went {change}"
