"""The audit in a few plain sentences, with which the page and the terminal open."""

from collections.abc import Iterator
from dataclasses import dataclass

from radcarve.audit.results import Audit, Gap
from radcarve.scoring.statistics import FEWEST, Estimate
from radcarve.scoring.wording import percent

_LISTED = 3
_POORLY_UNDERSTOOD = 0.8


@dataclass(frozen=True)
class Point:
    topic: str
    text: str
    is_warning: bool = False


def headline(audit: Audit) -> str:
    """How much the drafts find, and how much of what they say is right."""
    found, false = audit.overall.sensitivity, sum(each.fp for each in audit.findings.values())
    return (
        f"In {_count(audit.counts.compared, 'study', 'studies')}, the radiologists reported "
        f"{_count(found.total or 0, 'finding')} of the kinds that the model assesses, and the drafts stated "
        f"{found.hits:,} of them. The drafts also stated {false:,} that were not reported."
    )


def points(audit: Audit) -> Iterator[Point]:
    """What else a committee must know."""
    scores = audit.findings.values()
    denied, missed = sum(each.denied for each in scores), sum(each.fn for each in scores)
    text = f"The drafts missed {_count(missed, 'finding')}, and called {denied:,} of those absent."
    yield Point("Misses", text if missed else "The drafts missed no finding that the model assesses.", bool(denied))
    opposite = sum(each.side.opposite for each in scores)
    sided = sum(each.side.agreement.total or 0 for each in scores)
    text = f"Of {_count(sided, 'finding')} that both gave a side, the drafts put {opposite:,} on the opposite one."
    yield Point("Sides", text if sided else "No finding was given a side by both.", bool(opposite))
    if few := [f"{name} ({each.tp + each.fn})" for name, each in audit.findings.items() if each.tp + each.fn < FEWEST]:
        yield Point("Too few", f"Reported too seldom to say how often the drafts find it: {', '.join(few)}.")
    yield _groups(audit)
    yield _drift(audit)
    if audit.not_assessed:
        common = ", ".join(f"{name} ({count:,})" for name, count in list(audit.not_assessed.items())[:_LISTED])
        total = _count(sum(audit.not_assessed.values()), "more finding")
        yield Point("Not assessed", f"The radiologists reported {total} that no draft assessed, led by {common}.")
    yield _coverage(audit)
    if audit.understood < _POORLY_UNDERSTOOD:
        text = f"Only {percent(audit.understood)} of the signed reports' words were understood"
        yield Point("Reading", f"{text}, so these figures may be wrong. Add words with --vocabulary.", is_warning=True)


def describe(gap: Gap) -> str:
    """A gap as a sentence."""
    error, among = ("missed", "with") if gap.error == "missed" else ("falsely stated", "without")
    return (
        f"Where {gap.by} is {gap.group}, {gap.finding} was {error} in {_of(gap.rate)} studies {among} it, against "
        f"{_of(gap.others)} elsewhere{'' if gap.beyond_chance else ', which may be chance'}."
    )


def _groups(audit: Audit) -> Point:
    if gaps := audit.gaps:
        more = f"\nThe page lists {len(gaps) - _LISTED} more." if len(gaps) > _LISTED else ""
        return Point("Groups", "\n".join(map(describe, gaps[:_LISTED])) + more, is_warning=True)
    large = [by for by, own in audit.groups.items() if sum(each.studies >= FEWEST for each in own.values()) > 1]
    if not large:
        return Point(
            "Groups", "Not checked: no grouping, such as sex, age, view or device, has two large enough groups."
        )
    return Point("Groups", f"No wide gap was seen by {', '.join(large)}, where there were enough studies to compare.")


def _drift(audit: Audit) -> Point:
    judged = [week for week in audit.weeks if not week.is_baseline and week.studies >= FEWEST]
    if not judged:
        why = f"no week after the baseline has {FEWEST} studies" if audit.weeks else "the studies have no dates"
        return Point("Drift", f"Not checked: {why}.")
    flagged, weeks = [week for week in judged if week.drift], _count(len(judged), "week")
    if not flagged:
        return Point("Drift", f"None was flagged in the {weeks} checked after the baseline.")
    last = f"In the week of {flagged[-1].start}, {'; '.join(flagged[-1].drift.values())}."
    return Point("Drift", f"Flagged in {len(flagged)} of the {weeks} checked after the baseline. {last}", True)


def _coverage(audit: Audit) -> Point:
    counts = audit.counts
    left_out = {
        "got no draft": counts.refused,
        "had no signed report": counts.without_report,
        "had a signed report that could not be used": counts.unusable_report,
    }
    parts = [f"{count:,} of {counts.studies:,} studies {what}" for what, count in left_out.items() if count]
    if counts.rows_without_result:
        parts.append(f"{_count(counts.rows_without_result, 'signed report')} had no result")
    return Point(
        "Left out", f"{'; '.join(parts)}." if parts else "Nothing: every study and signed report was compared."
    )


def _of(estimate: Estimate) -> str:
    rate = "too few for a rate" if estimate.value is None else percent(estimate.value)
    return f"{estimate.hits:,} of {estimate.total:,} ({rate})"


def _count(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"
