"""An addendum is the radiologist's last word, so it overrules the report that it amends."""

from collections.abc import Sequence
from dataclasses import replace

from radcarve.anatomy.regions import opposite
from radcarve.language.documents.entries import Entry, overrule, restate
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary

OVERRULED = "an addendum corrects it"
APPLIED = "corrects the report, and was applied"
NOT_APPLIED = "corrects the report, but it is not clear what to change"


def amend(entries: Sequence[Entry], vocabulary: Vocabulary) -> list[Entry]:
    """The entries after each addendum has been applied to the report and to the addenda before it."""
    amended = list(entries)
    added = [at for at, entry in enumerate(entries) if entry.section == "addendum"]
    tokens = {at: vocabulary.lexicon.tokens(entries[at].written) for at in added}
    corrects = any(token.cues("correction", "replacement") for at in added for token in tokens[at])
    original = [at for at, entry in enumerate(entries) if entry.section != "addendum" and entry.mentions]
    for at in added:
        entry, retracted = _what_stands(entries[at], vocabulary)
        winners = [*(each for each in entry.mentions if not each.implied), *retracted]
        # "There is also a left effusion" adds a side, and "the effusion is on the left" moves it.
        adds = any(token.words == ("also",) or token.cues("exception") for token in tokens[at])
        moves = not adds and (corrects or any(_is_definite(entry.written, each, vocabulary) for each in winners))
        for earlier in original:
            amended[earlier] = overrule(amended[earlier], winners, moves, OVERRULED, vocabulary)
        sides = [side for token in tokens[at] for side in token.names("side")]
        if not entry.mentions and any(token.cues("correction", "replacement") for token in tokens[at]) and sides:
            applied = _swap_side(amended, original, _right_side(entry.written, vocabulary), vocabulary)
            entry = replace(entry, statements=(), reason=APPLIED if applied else NOT_APPLIED)
        amended[at] = entry
        if entry.mentions and len(original) < 200:
            original.append(at)
    return amended


def _what_stands(entry: Entry, vocabulary: Vocabulary) -> tuple[Entry, list[Mention]]:
    """Of "'right effusion' should read 'left effusion'", the second half, and a denial of the first."""
    cue = next((token for token in vocabulary.lexicon.tokens(entry.written) if token.cues("replacement")), None)
    if not cue:
        return entry, []
    old, new = read(entry.written[: cue.start], vocabulary), read(entry.written[cue.end :], vocabulary)
    stands = list(new.mentions)
    if not stands and (side := _right_side(entry.written, vocabulary)):
        stands = [_on_side(each, side) for each in old.positives]
    kept = {each.finding for each in stands}
    retracted = [replace(each, status="absent") for each in old.positives if stands and each.finding not in kept]
    return restate(entry, stands, "" if stands else NOT_APPLIED, vocabulary), retracted


def _is_definite(sentence: str, mention: Mention, vocabulary: Vocabulary) -> bool:
    return any(
        mention in claim.mentions and claim.clause.tokens[0].words == ("the",)
        for claim in read(sentence, vocabulary).claims
    )


def _right_side(sentence: str, vocabulary: Vocabulary) -> str | None:
    """The side that a correction says is the true one: "should read left, not right"."""
    tokens = vocabulary.lexicon.tokens(sentence)
    start = next((at for at, token in enumerate(tokens) if token.cues("replacement")), 0)
    denied = False
    for token in tokens[start:]:
        if (sides := token.names("side")) and not denied:
            return sides[0] if sides[0] != "both" else None
        denied = (denied or token.cues("not", "negation")) and not token.has("side")
    return None


def _on_side(mention: Mention, side: str) -> Mention:
    regions = mention.regions if mention.side == side else frozenset(map(opposite, mention.regions))
    return replace(
        mention, side="right" if side == "right" else "left", regions=regions if mention.side else frozenset()
    )


def _swap_side(entries: list[Entry], among: Sequence[int], side: str | None, vocabulary: Vocabulary) -> bool:
    """Move the report's findings to this side, if only one of them is on the other."""

    def is_wrong(mention: Mention) -> bool:
        return mention.status != "absent" and mention.side in ("right", "left") and mention.side != side

    wrong = {vocabulary.family_of(each.finding) for at in among for each in entries[at].mentions if is_wrong(each)}
    if not side or len(wrong) != 1:
        return False
    for at in among:
        if any(map(is_wrong, entries[at].mentions)):
            moved = [_on_side(each, side) if is_wrong(each) else each for each in entries[at].mentions]
            entries[at] = restate(entries[at], moved, OVERRULED, vocabulary)
    return True
