"""What a label's text says: the findings that it states, those that it leaves unknown, and where it denies itself."""

from collections import defaultdict
from collections.abc import Callable

from radcarve.anatomy.pruning import with_parents
from radcarve.language.reading import Claim, Mention, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Edit
from radcarve.report.record import ReportRecord
from radcarve.safety.denials import excludes, without_denials


def families(vocabulary: Vocabulary) -> list[str]:
    """The findings that a model can learn, in the vocabulary's order."""
    named = (name for name, finding in vocabulary.findings.items() if not finding.fallback)
    return list(dict.fromkeys(map(vocabulary.family_of, named)))


def sentences(edit: Edit) -> list[str]:
    return [sentence for unit in edit.units for sentence in split_sentences(unit.text)]


def stated(edit: Edit, vocabulary: Vocabulary) -> list[Mention]:
    """The findings that the text states, surely or not."""
    return [mention for sentence in sentences(edit) for mention in read(sentence, vocabulary).positives]


def left_open(edit: Edit, draft: ReportRecord | None, vocabulary: Vocabulary) -> tuple[str, ...]:
    """The families that a corrected draft neither states nor rules out everywhere. Silence about them is no denial.

    One that the draft stated is not among them, since to delete that sentence is to deny it.
    """
    known = [lesion.finding for lesion in edit.lesions if lesion.accepted]
    denied: dict[str, set[str]] = defaultdict(set)
    if edit.reviewed.text:
        drafted = draft.findings if draft else ()
        known += [each.finding for each in stated(edit, vocabulary)] + [each.name for each in drafted if each.is_stated]
        # A draft words its denial of any opacity as "No consolidation". Otherwise one kind does not stand for all.
        ruled_out = {each.name for each in drafted if each.status == "absent"}
        for denial in (each for sentence in sentences(edit) for each in read(sentence, vocabulary).denials):
            if (family := vocabulary.family_of(denial.finding)) == denial.finding or family in ruled_out:
                denied[family] |= denial.regions

    def is_open(family: str) -> bool:
        places = (with_parents(frozenset([region])) for region in vocabulary.findings[family].regions)
        return family not in map(vocabulary.family_of, known) and any(map(denied[family].isdisjoint, places))

    return tuple(filter(is_open, families(vocabulary)))


def contradictions(edit: Edit, vocabulary: Vocabulary) -> dict[str, list[str]]:
    """Each sentence with a denial that excludes a stated finding, and the sentences that state those."""
    every, found = list(dict.fromkeys(sentences(edit))), defaultdict[str, list[str]](list)
    positives = [(text, pair) for text in every for pair in _mentions(text, vocabulary) if pair[0].status != "absent"]
    for denying in every:
        denials = [pair for pair in _mentions(denying, vocabulary) if pair[0].status == "absent"]
        for text, positive in positives:
            # One sentence is read as a whole: "Left basilar opacity, and no effusion" was meant.
            if text not in (denying, *found.get(denying, ())) and any(
                excludes(*denial, *positive, vocabulary) for denial in denials
            ):
                found[denying].append(text)
    return dict(found)


def without_contradictions(edit: Edit, vocabulary: Vocabulary) -> Edit:
    """The edit less each denial that a stated finding contradicts. The rest of its sentence stays, where it can."""
    found = contradictions(edit, vocabulary)

    def mend(sentence: str) -> str:
        pairs = (pair for text in found.get(sentence, ()) for pair in _mentions(text, vocabulary))
        if not (positives := [pair for pair in pairs if pair[0].status != "absent"]):
            return sentence

        def is_contradicted(denial: Mention, claim: Claim) -> bool:
            return any(excludes(denial, claim, *each, vocabulary) for each in positives)

        rest = without_denials(sentence, is_contradicted, vocabulary)
        return rest or (sentence if read(sentence, vocabulary).positives else "")

    return rewritten(edit, mend)


def rewritten(edit: Edit, rewrite: Callable[[str], str]) -> Edit:
    """The edit with each sentence rewritten. A unit goes with the last of its text."""
    units = []
    for unit in edit.units:
        text = " ".join(filter(None, map(rewrite, split_sentences(unit.text))))
        if text or not unit.text:
            units.append(unit.model_copy(update={"text": text}))
    return edit.model_copy(update={"units": tuple(units)})


def _mentions(sentence: str, vocabulary: Vocabulary) -> list[tuple[Mention, Claim]]:
    return [(mention, claim) for claim in read(sentence, vocabulary).claims for mention in claim.mentions]
