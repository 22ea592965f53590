"""Each week's rates, and whether they have moved from those of the first weeks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import accumulate
from statistics import median

from scipy.stats import fisher_exact, mannwhitneyu

from radcarve.audit.results import Week
from radcarve.audit.scores import ComparedStudy
from radcarve.audit.studies import AuditedStudy
from radcarve.scoring.statistics import Estimate, is_enough, proportion
from radcarve.scoring.wording import percent

BASELINE_WEEKS = 4
LEVEL = 0.01
"""The most often that a week is flagged by chance, over all its measures."""
LEAST_CHANGE = 0.03
"""In a rate, or in the median unfamiliarity. A busy site would otherwise be flagged for changes that do not matter."""


def score_weeks(
    studies: Sequence[AuditedStudy], pairs: Mapping[AuditedStudy, ComparedStudy], findings: Collection[str]
) -> tuple[Week, ...]:
    """The weeks that have a study. The baseline stays put, so that a slow drift is caught too."""
    weeks: dict[date, list[AuditedStudy]] = {}
    for day, study in sorted(((each.lead.date, each) for each in studies if each.lead.date), key=lambda item: item[0]):
        weeks.setdefault(day - timedelta(days=day.weekday()), []).append(study)
    first = list(weeks)[: _baseline_length([len(own) for own in weeks.values()])]
    usual = [study for start in first for study in weeks[start]]
    baseline = _week(date.min, usual, pairs, findings)
    scored, familiar = [], _unfamiliarity(usual)
    for start, own in weeks.items():
        week = _week(start, own, pairs, findings)
        drift = {} if start in first else dict(_drift(week, baseline, _unfamiliarity(own), familiar))
        scored.append(week.model_copy(update={"is_baseline": start in first, "drift": drift}))
    return tuple(scored)


def _baseline_length(sizes: Sequence[int]) -> int:
    """The first half of the weeks up to BASELINE_WEEKS, and more while they hold too few studies."""
    enough = next((at for at, total in enumerate(accumulate(sizes), 1) if is_enough(total)), len(sizes))
    return max(min(len(sizes) // 2, BASELINE_WEEKS), enough)


def _week(
    start: date, studies: Sequence[AuditedStudy], pairs: Mapping[AuditedStudy, ComparedStudy], findings: Collection[str]
) -> Week:
    drafted, compared = [each for each in studies if each.drafts], [pairs[each] for each in studies if each in pairs]
    unfamiliarity = _unfamiliarity(studies)
    return Week(
        start=start,
        studies=len(studies),
        agreement=proportion(sum(pair.agrees for pair in compared), len(compared)),
        refused=proportion(len(studies) - len(drafted), len(studies)),
        stated={name: proportion(sum(each.states(name) for each in drafted), len(drafted)) for name in findings},
        unfamiliarity=round(median(unfamiliarity), 3) if is_enough(len(unfamiliarity)) else None,
        unfamiliar=proportion(sum(each > 1 for each in unfamiliarity), len(unfamiliarity)),
    )


def _drift(week: Week, baseline: Week, now: Sequence[float], usual: Sequence[float]) -> Iterator[tuple[str, str]]:
    rates: dict[str, tuple[str, Estimate, Estimate]] = {
        "agreement": ("agreement with the signed reports", week.agreement, baseline.agreement),
        "refused": ("the share of studies with no draft", week.refused, baseline.refused),
        "unfamiliar": ("the share of unfamiliar images", week.unfamiliar, baseline.unfamiliar),
        **{
            name: (f"the share of drafts that state {name}", rate, baseline.stated[name])
            for name, rate in week.stated.items()
        },
    }
    level = LEVEL / (len(rates) + 1)
    for measure, (words, new, old) in rates.items():
        if new.value is not None and old.value is not None and abs(new.value - old.value) >= LEAST_CHANGE:
            table = [(each.hits, (each.total or 0) - (each.hits or 0)) for each in (new, old)]
            if fisher_exact(table).pvalue < level:
                yield measure, f"{words} went from {percent(old.value)} to {percent(new.value)}"
    if week.unfamiliarity is not None and baseline.unfamiliarity is not None:
        moved = abs(week.unfamiliarity - baseline.unfamiliarity) >= LEAST_CHANGE
        if moved and mannwhitneyu(now, usual).pvalue < level:
            change = f"from {baseline.unfamiliarity:.2f} to {week.unfamiliarity:.2f}"
            yield "unfamiliarity", f"the images' median unfamiliarity went {change}"


def _unfamiliarity(studies: Sequence[AuditedStudy]) -> list[float]:
    return [each.unfamiliarity for each in studies if each.unfamiliarity is not None]
