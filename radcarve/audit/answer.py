"""The audit in a few plain sentences, with which the page and the terminal open. Each is true when read alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from radcarve.audit.results import Audit, Gap, JointAudit, PairedModels
from radcarve.scoring import wording
from radcarve.scoring.statistics import FEWEST, Estimate, is_enough, standing
from radcarve.scoring.wording import percent, plural

_LISTED = 3
_POORLY_UNDERSTOOD = 0.8
_MEASURES = {"sensitivity": "finds more", "specificity": "has fewer false alarms for", "auc": "has a higher AUC for"}


class Remark(NamedTuple):
    """One thing that a committee must know."""

    topic: str
    text: str
    is_warning: bool = False


def headline(joint: JointAudit) -> str:
    """How much one model finds, or which of several is better."""
    if len(joint.models) == 1:
        return findings_found(*joint.models.values())
    if not joint.differences:
        return "This audit cannot tell which model is better, since no study was drafted by them all."
    pair = joint.differences[0]
    studies = plural(pair.studies, "shared study", "shared studies")
    if len(joint.differences) > 1:
        which = (
            f"{joint.best} is better than each other model" if joint.best else "This audit cannot tell which is best"
        )
        return f"{which}, on {studies}."
    if joint.best:
        return f"{_standing(pair).removesuffix('.')}, on {studies}. {_f1(pair)}"
    return f"This audit cannot tell whether {pair.first} or {pair.second} is better, on {studies}. {_f1(pair)}"


def findings_found(audit: Audit) -> str:
    """How much the drafts find, and how much of what they say is right."""
    found, others = audit.overall.sensitivity, sum(audit.not_assessed.values())
    false = sum(each.fp for each in audit.findings.values())
    kinds = f" {others:,} of those {'is of a kind' if others == 1 else 'are of kinds'} that the model does not assess."
    return (
        f"In {plural(audit.counts.compared, 'study', 'studies')}, the radiologists reported "
        f"{plural((found.total or 0) + others, 'finding')}.{kinds if others else ''} The drafts stated "
        f"{found.hits:,} of the reported findings, and {false:,} that {'was' if false == 1 else 'were'} not reported."
    )


def opening(joint: JointAudit) -> Iterator[Remark]:
    """What follows the headline. Of several models' own remarks, only the warnings and what is left out."""
    if len(joint.models) == 1:
        yield from remarks(*joint.models.values())
        return
    if len(joint.differences) == 1:
        yield from _between(joint, joint.differences[0])
    elif pairs := joint.differences:
        yield Remark("Each pair", "\n".join(f"{_standing(pair)} {_f1(pair)}" for pair in pairs))
    if pairs := joint.adjudicated_differences:
        yield Remark("After review", "\n".join(f"{_standing(pair)} {_f1(pair)}" for pair in pairs))
    topics: dict[str, list[tuple[str, Remark]]] = {}
    for name, audit in joint.models.items():
        for each in remarks(audit):
            if each.is_warning or each.topic in ("Left out", "Review"):
                topics.setdefault(each.topic, []).append((name, each))
    for topic, own in topics.items():
        texts = [(name, each.text.partition("\n")[0]) for name, each in own]
        is_common = len(own) == len(joint.models) and len({text for _, text in texts}) == 1
        text = texts[0][1] if is_common else "\n".join(f"{name}: {text}" for name, text in texts)
        yield Remark(topic, text, any(each.is_warning for _, each in own))


def remarks(audit: Audit) -> Iterator[Remark]:
    """What else a committee must know of one model."""
    if audit.trained_on:
        text = f"The model was trained or calibrated on {audit.trained_on:,} of the {audit.counts.compared:,} studies"
        yield Remark("Seen before", f"{text}, so these figures flatter it.", is_warning=True)
    scores = audit.findings.values()
    denied, others = sum(each.denied for each in scores), sum(audit.not_assessed.values())
    missed = sum(each.fn for each in scores) + others
    text = f"The drafts missed {plural(missed, 'reported finding')}, and called {denied:,} of those absent."
    yield Remark("Misses", text if missed else "The drafts missed no reported finding.", bool(denied))
    if others:
        common = ", ".join(f"{name} ({count:,})" for name, count in list(audit.not_assessed.items())[:_LISTED])
        lead = ", led by" if len(audit.not_assessed) > _LISTED else ":"
        yield Remark("Not assessed", f"The model does not assess {others:,} of the reported findings{lead} {common}.")
    opposite = sum(each.side.opposite for each in scores)
    if sided := sum(each.side.agreement.total or 0 for each in scores):
        text = f"Of {plural(sided, 'finding')} that both gave a side, the drafts put {opposite:,} on the opposite one."
        yield Remark("Sides", text, bool(opposite))
    yield _groups(audit)
    yield _drift(audit)
    yield _coverage(audit)
    if review := audit.adjudicated:
        counts = review.verdicts
        yield Remark(
            "Review",
            f"{sum(counts.values()):,} of {plural(review.disagreements, 'disagreement')} were judged. The draft was "
            f"wrong in {counts['draft']:,}, the signed report in {counts['report']:,}, and our reading of it in "
            f"{counts['reading']:,}; {counts['unsure']:,} stayed open.",
        )
    if audit.understood < _POORLY_UNDERSTOOD:
        text = f"Only {percent(audit.understood)} of the signed reports' words were understood"
        yield Remark("Reading", f"{text}, so these figures may be wrong. Add words with --vocabulary.", True)


def notes(joint: JointAudit) -> list[str]:
    """Every model's notes, once each."""
    return list(dict.fromkeys(note for audit in joint.models.values() for note in audit.notes))


def describe(gap: Gap) -> str:
    """A gap as a sentence."""
    error, among = ("missed", "with") if gap.error == "missed" else ("falsely stated", "without")
    return (
        f"Where {gap.by} is {gap.group}, {gap.finding} was {error} in {_of(gap.rate)} studies {among} it, against "
        f"{_of(gap.others)} elsewhere{'' if gap.beyond_chance else ', which may be chance'}."
    )


def _standing(pair: PairedModels) -> str:
    first, second = _in_order(pair)
    return (
        f"{first} and {second} are not told apart."
        if pair.verdict == "undecided"
        else f"{first} is better than {second}."
    )


def _in_order(pair: PairedModels) -> tuple[str, str]:
    """The one with the higher F1 first."""
    return (pair.first, pair.second) if (pair.overall["f1"].value or 0) >= 0 else (pair.second, pair.first)


def _f1(pair: PairedModels) -> str:
    if not pair.findings:
        return "They assess no finding in common."
    gain, kinds = pair.overall["f1"], plural(len(pair.findings), "finding")
    if gain.value is None or gain.low is None or gain.high is None:
        return f"Too few studies have any of the {kinds} that both assess."
    if gain.value < 0:
        gain = gain.model_copy(update={"value": -gain.value, "low": -gain.high, "high": -gain.low})
    scores = dict(zip((pair.first, pair.second), pair.f1, strict=True))
    both = " and ".join(f"{scores[name].value:.2f} for {name}" for name in _in_order(pair))
    difference = f"{wording.value(gain, 2)} {wording.interval(gain, 2)}"
    return f"Over the {kinds} that both assess, F1 is {both}: a difference of {difference}."


def _between(joint: JointAudit, pair: PairedModels) -> Iterator[Remark]:
    """Where each of two models leads, which may not be the way that the headline goes."""
    every = {**pair.findings, "abnormal studies": pair.abnormal}
    rows = {finding: own for finding, own in every.items() if own["sensitivity"].value is not None}
    tests = sum(each.p is not None for own in rows.values() for each in own.values())
    standings = {
        (f, measure): standing(each, comparisons=tests) for f, own in rows.items() for measure, each in own.items()
    }
    lines = []
    for name, wanted in ((pair.first, "better"), (pair.second, "worse")):
        leads = {
            words: [finding for finding in rows if standings.get((finding, measure)) == wanted]
            for measure, words in _MEASURES.items()
        }
        if parts := [f"{words} {_some(findings)}" for words, findings in leads.items() if findings]:
            lines.append(f"{name} {'; '.join(parts)}.")
    if rows:
        yield Remark(
            "By finding", "\n".join(lines) or "None differs beyond chance, allowing for how many are compared."
        )
    alone = {name: [each for each in own.findings if each not in pair.findings] for name, own in joint.models.items()}
    if lines := [f"Only {name} is scored on {_some(own)}." for name, own in alone.items() if own]:
        yield Remark("Not in both", " ".join(lines))


def _some(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _groups(audit: Audit) -> Remark:
    if gaps := audit.gaps:
        more = f"\nThe page lists {len(gaps) - _LISTED} more." if len(gaps) > _LISTED else ""
        return Remark("Groups", "\n".join(map(describe, gaps[:_LISTED])) + more, is_warning=True)
    large = [by for by, own in audit.groups.items() if sum(is_enough(each.studies) for each in own.values()) > 1]
    if not large:
        return Remark("Groups", "Not checked: no grouping, such as sex, age or view, has two large enough groups.")
    return Remark("Groups", f"No wide gap was seen by {', '.join(large)}, where there were enough studies to compare.")


def _drift(audit: Audit) -> Remark:
    judged = [week for week in audit.weeks if not week.is_baseline and is_enough(week.studies)]
    if not judged:
        why = f"no week after the baseline has {FEWEST} studies" if audit.weeks else "the studies have no dates"
        return Remark("Drift", f"Not checked: {why}.")
    flagged, weeks = [week for week in judged if week.drift], plural(len(judged), "week")
    if not flagged:
        return Remark("Drift", f"None was flagged in the {weeks} checked after the baseline.")
    last = f"In the week of {flagged[-1].start}, {'; '.join(list(flagged[-1].drift.values())[:_LISTED])}."
    return Remark("Drift", f"Flagged in {len(flagged)} of the {weeks} checked after the baseline. {last}", True)


def _coverage(audit: Audit) -> Remark:
    counts = audit.counts
    left_out = {
        "got no draft": counts.refused,
        "had no signed report": counts.without_report,
        "had a signed report that could not be used": counts.unusable_report,
        "had no draft from another model": audit.not_shared,
    }
    parts = [f"{count:,} of {counts.studies:,} studies {what}" for what, count in left_out.items() if count]
    if counts.rows_without_result:
        parts.append(f"{plural(counts.rows_without_result, 'signed report')} had no result")
    return Remark("Left out", f"{'; '.join(parts)}." if parts else "Nothing: all were compared.")


def _of(estimate: Estimate) -> str:
    return f"{estimate.hits:,} of {estimate.total:,} ({percent(estimate.value or 0)})"
