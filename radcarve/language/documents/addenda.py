"""A report's sentences, and how an addendum or a user's correction overrules them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from radcarve.anatomy.regions import RegionSet, opposite
from radcarve.language.lexicon import any_has, names_in
from radcarve.language.places import on_sides
from radcarve.language.reading import Mention, conflict, read
from radcarve.language.vocabulary import Section, Vocabulary

OVERRULED = "an addendum corrects it"
APPLIED = "corrects the report, and was applied"
NOT_APPLIED = "corrects the report, but it is not clear what to change"


@dataclass(frozen=True)
class ReadSentence:
    """A sentence of a report, with what was read in it."""

    section: Section
    written: str
    """The sentence as the report has it. It is empty for a finding that a user added."""
    source: str = ""
    """What was read: the sentence under its label, such as "Left lung:", with its redactions mended."""
    mentions: tuple[Mention, ...] = ()
    normal: RegionSet = frozenset()
    """The regions that it calls normal."""
    unknown: frozenset[str] = frozenset()
    """The findings that it only compares with an earlier image."""
    referred: RegionSet = frozenset()
    """The regions of the sentence before it, if it refers back to them."""
    reason: str = ""
    """Why it is listed: it has no label, a part of it was not understood, or it was overruled."""
    restated: bool = False
    """Its mentions are no longer what was written."""

    @property
    def says(self) -> bool:
        """It states or denies a finding, or calls a part normal."""
        return bool(self.mentions or self.normal)


def restate(entry: ReadSentence, mentions: Iterable[Mention], reason: str) -> ReadSentence:
    """The entry with these findings in place of its own."""
    return replace(entry, mentions=tuple(mentions), normal=frozenset(), reason=reason, restated=True)


def overrule(
    entry: ReadSentence, winners: Sequence[Mention], moves: bool, reason: str, vocabulary: Vocabulary
) -> ReadSentence:
    """The entry without what contradicts the winners. With `moves`, a finding on the other side contradicts too."""

    def loses(mention: Mention, winner: Mention) -> bool:
        if (mention.status == "absent") != (winner.status == "absent"):
            denial, positive = (mention, winner) if mention.status == "absent" else (winner, mention)
            return conflict(denial, positive, vocabulary) and (
                not positive.side or denial.side in (None, positive.side)
            )
        moved = mention.finding == winner.finding and {mention.side, winner.side} == {"right", "left"}
        return moves and moved and mention.status != "absent"

    kept = [mention for mention in entry.mentions if not any(loses(mention, winner) for winner in winners)]
    for mention in entry.mentions:
        # To deny one side of a bilateral finding leaves the other.
        denied = {each.side for each in winners if each.status == "absent" and each.finding == mention.finding}
        if mention in kept and mention.side == "both" and (sides := {"right", "left"} - denied) != {"right", "left"}:
            kept.remove(mention)
            kept += [_on_side(mention, side) for side in sorted(sides)]
    return entry if tuple(kept) == entry.mentions else restate(entry, kept, reason)


def amend(entries: Sequence[ReadSentence], vocabulary: Vocabulary) -> list[ReadSentence]:
    """The entries after each addendum has been applied to the report and to the addenda before it."""
    amended = list(entries)
    added = [at for at, entry in enumerate(entries) if entry.section == "addendum"]
    tokens = {at: vocabulary.lexicon.tokens(entries[at].written) for at in added}
    corrects = any(token.has("correction", "replacement") for at in added for token in tokens[at])
    original = [at for at, entry in enumerate(entries) if entry.section != "addendum" and entry.mentions]
    for at in added:
        entry, retracted = _what_stands(entries[at], vocabulary)
        winners = [*(each for each in entry.mentions if not each.implied), *retracted]
        # "There is also a left effusion" adds a side, and "the effusion is on the left" moves it.
        adds = any(token.words == ("also",) or token.has("exception") for token in tokens[at])
        moves = not adds and (corrects or any(_is_definite(entry.source, each, vocabulary) for each in winners))
        for earlier in original:
            amended[earlier] = overrule(amended[earlier], winners, moves, OVERRULED, vocabulary)
        sides = names_in(tokens[at], "side")
        if not entry.mentions and any_has(tokens[at], "correction", "replacement") and sides:
            applied = _swap_side(amended, original, _right_side(entry.written, vocabulary), vocabulary)
            entry = replace(entry, normal=frozenset(), reason=APPLIED if applied else NOT_APPLIED)
        amended[at] = entry
        if entry.mentions and len(original) < 200:
            original.append(at)
    return amended


def _what_stands(entry: ReadSentence, vocabulary: Vocabulary) -> tuple[ReadSentence, list[Mention]]:
    """Of "'right effusion' should read 'left effusion'", the second half, and a denial of the first."""
    cue = next((token for token in vocabulary.lexicon.tokens(entry.written) if token.has("replacement")), None)
    if not cue or not entry.source:
        return entry, []
    old, new = read(entry.written[: cue.start], vocabulary), read(entry.written[cue.end :], vocabulary)
    stands = list(new.mentions)
    if not stands and (side := _right_side(entry.written, vocabulary)):
        stands = [_on_side(each, side) for each in old.positives]
    kept = {each.finding for each in stands}
    retracted = [replace(each, status="absent") for each in old.positives if stands and each.finding not in kept]
    return restate(entry, stands, "" if stands else NOT_APPLIED), retracted


def _is_definite(sentence: str, mention: Mention, vocabulary: Vocabulary) -> bool:
    return any(
        mention in claim.mentions and claim.clause.tokens[0].words == ("the",)
        for claim in read(sentence, vocabulary).claims
    )


def _right_side(sentence: str, vocabulary: Vocabulary) -> str | None:
    """The side that a correction says is the true one: "should read left, not right"."""
    tokens = vocabulary.lexicon.tokens(sentence)
    start = next((at for at, token in enumerate(tokens) if token.has("replacement")), 0)
    denied = False
    for token in tokens[start:]:
        if (sides := token.names("side")) and not denied:
            return sides[0] if sides[0] != "both" else None
        denied = (denied or token.has("not", "negation")) and not token.has("side")
    return None


def _on_side(mention: Mention, side: str) -> Mention:
    regions = on_sides(mention.regions | frozenset(map(opposite, mention.regions)), frozenset([side]))
    return replace(mention, side="right" if side == "right" else "left", regions=regions)


def _swap_side(entries: list[ReadSentence], among: Sequence[int], side: str | None, vocabulary: Vocabulary) -> bool:
    """Move the report's findings to this side, if only one of them is on the other."""

    def is_wrong(mention: Mention) -> bool:
        return mention.status != "absent" and mention.side in ("right", "left") and mention.side != side

    wrong = {vocabulary.family_of(each.finding) for at in among for each in entries[at].mentions if is_wrong(each)}
    if not side or len(wrong) != 1:
        return False
    for at in among:
        if any(map(is_wrong, entries[at].mentions)):
            moved = [_on_side(each, side) if is_wrong(each) else each for each in entries[at].mentions]
            entries[at] = restate(entries[at], moved, OVERRULED)
    return True
