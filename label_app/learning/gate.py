"""Whether a new model may replace the serving one, by the comparison that `radcarve adapt` makes."""

from collections.abc import Sequence

from radcarve.scoring import wording
from radcarve.scoring.verdict import Verdict
from radcarve_training.data.sample import Sample
from radcarve_training.runs.judging import Contender, read_cases, verdict_on


def compare_models(serving: Contender, candidate: Contender, samples: Sequence[Sample]) -> Verdict:
    vocabulary = serving.network.vocabulary
    return verdict_on(read_cases(serving, candidate, samples, vocabulary), vocabulary)


def passes(verdict: Verdict) -> bool:
    """A few dozen studies seldom decide, and then the new model must be no worse by their bare counts.

    Its region sets and the findings that it finds must not fall, and each further false one takes one more found.
    """
    if verdict.verdict != "undecided":
        return verdict.verdict == "better"
    found, false = ((each.new.hits or 0) - (each.old.hits or 0) for each in (verdict.found, verdict.false))
    return not verdict.harms and (verdict.sets.difference.value or 0) >= 0 and found >= max(0, false)


def summaries(verdict: Verdict) -> list[str]:
    """The serving model's figures, and the new one's."""
    return [
        f"set F1 {wording.value(sets)}, {found.hits} of {found.total} findings, {false.hits} false"
        for sets, found, false in zip(
            *((each.old, each.new) for each in (verdict.sets, verdict.found, verdict.false)), strict=True
        )
    ]
