"""A user's corrected findings.csv, which overrules the reading of the reports."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from radcarve.anatomy.pruning import prune
from radcarve.anatomy.regions import RegionSet, opposite, side_of
from radcarve.errors import RadCarveError
from radcarve.language.clauses import Status
from radcarve.language.documents.addenda import ReadSentence, overrule, restate
from radcarve.language.reading import Mention, read
from radcarve.language.table_words import SIDE_WORDS, VALUES, advice, resolve_name, spaced
from radcarve.language.vocabulary import Section, Vocabulary, both_sides
from radcarve.util.keys import loose_key
from radcarve.util.tables import Required, Row, read_rows, unguarded
from radcarve_training.data.corpus import FINDINGS_HEADER, NORMAL
from radcarve_training.data.linking import Linked, statement_of
from radcarve_training.data.readers.common import Item, Reported, Skipped
from radcarve_training.data.readers.labels import Answer, labels_of
from radcarve_training.data.readers.reports import with_statements
from radcarve_training.data.sample import FindingLabel, Sample

CORRECTED = "your corrections leave it with no finding"

_POSSIBLE = ("uncertain", "possible", "maybe", "unsure", "equivocal", "?", "-1")


@dataclass(frozen=True)
class _Label:
    """A row of the corrections: one finding of one sentence."""

    line: int
    sentence: str
    mention: Mention | None
    """None for a row that only calls a part normal."""


class Corrections:
    """The rows of an image are all its labels, unless none names a sentence: then they add to what was read."""

    def __init__(self, path: Path, vocabulary: Vocabulary) -> None:
        self.path, self.vocabulary = path, vocabulary
        self.changed_images = self.changed_labels = self.removed_labels = 0
        self._labels: dict[str, list[_Label]] = defaultdict(list)
        required: Required = [("image", "accession"), "finding", "status"]
        for row in read_rows(path, dict.fromkeys(FINDINGS_HEADER, ()), required):
            try:
                label = _Label(row.line, unguarded(row["sentence"]), self._mention(row))
                self._labels[_key(unguarded(row["image"]), row["accession"])].append(label)
            except ValueError as error:
                raise RadCarveError(f"{path}, row {row.line}: {error}") from None

    def apply(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items with each report corrected, and then each image in the file that the source does not have."""
        unmet = dict(self._labels)
        report = None
        for item in items:
            if isinstance(item, Reported):
                report = item
            elif isinstance(item, Sample) and report:
                keys = [_key(item.id, ""), *([_key("", report.accession)] if report.accession else [])]
                labels = [label for key in keys for label in self._labels.get(key, ())]
                for key in keys:
                    unmet.pop(key, None)
                yield from self._correct(item, report.linked, labels) if labels else (report, item)
                report = None
            else:
                yield item
        for key, labels in unmet.items():
            yield Skipped(labels[0].line, key.partition(" ")[2], f"{self.path.name} corrects it, but it has no report")

    def _correct(self, sample: Sample, linked: Linked, labels: Sequence[_Label]) -> Iterator[Item]:
        given: dict[str, list[Mention]] = defaultdict(list)
        for label in labels:
            given[_letters(label.sentence)] += filter(None, [label.mention])
        complete = any(label.sentence for label in labels)
        entries, changed, moved, removed = [], list[Mention](), list[Mention](), 0
        for entry in linked.entries:
            own = given.get(_letters(entry.written), [] if complete else None)
            # One sentence may stand in the history and in the Findings, and only the second is labelled.
            twin = not entry.says and any(e.says and e.written == entry.written for e in linked.entries)
            ours = [replace(each, implied=False) for each in entry.mentions]
            if own is None or twin or set(own) == set(ours):
                entries.append(entry)
                continue
            new, lost = [each for each in own if each not in ours], [each for each in ours if each not in own]
            changed += new
            moved += (each for each in new if any(old.finding == each.finding for old in lost))
            removed += max(len(lost) - len(new), 0)
            section = entry.section if entry.section in ("impression", "addendum") else _body_of(linked)
            entries.append(restate(replace(entry, section=section), own, "" if own else CORRECTED))
        for sentence in given.keys() - {_letters(entry.written) for entry in linked.entries}:
            changed += given[sentence]
            entries.append(restate(ReadSentence(_body_of(linked), ""), given[sentence], ""))
        for winners, moves in ((changed, False), (moved, True)):
            entries = [self._overruled(entry, winners, changed, moves) for entry in entries]
        corrected = Linked(tuple(entries), self.vocabulary)
        try:
            findings = sample.findings | self._finding_labels(changed, corrected)
        except ValueError as error:
            raise RadCarveError(f"{self.path}, the image {sample.id}: {error}") from None
        self.changed_images += bool(changed or removed)
        self.changed_labels += len(changed)
        self.removed_labels += removed
        yield from with_statements(sample.model_copy(update={"findings": findings}), corrected)

    def _overruled(
        self, entry: ReadSentence, winners: Sequence[Mention], changed: Sequence[Mention], moves: bool
    ) -> ReadSentence:
        """The Impression often repeats a finding, and a user who corrects it once means it for the whole report."""
        own = {(each.finding, each.status, each.side) for each in entry.mentions}
        if entry.restated and any((each.finding, each.status, each.side) in own for each in changed):
            return entry
        overruled = overrule(entry, winners, moves, CORRECTED, self.vocabulary)
        return replace(overruled, reason="") if overruled is not entry and overruled.says else overruled

    def _finding_labels(self, changed: Sequence[Mention], linked: Linked) -> dict[str, FindingLabel]:
        """People's labels for the families that were corrected. A possible finding gets none."""
        family_of = self.vocabulary.family_of
        families = {family_of(each.finding) for each in changed}
        stated = [each for entry in linked.entries for each in entry.mentions if each.status != "absent"]
        # A denial in one zone leaves the rest of the lung unknown.
        denials = [each for each in changed if each.status == "absent" and each == self._placed(each, frozenset())]
        unsure = {family_of(each.finding) for each in stated if each.status == "possible"}
        answers = [
            Answer(each.finding, each.finding, each.status == "present", "people", each.side)
            for each in (*stated, *denials)
            if family_of(each.finding) in families and each.status != "possible"
        ]
        labels = labels_of(answers, self.vocabulary, complete=False)
        return {name: label for name, label in labels.items() if label.present or name not in unsure}

    def _mention(self, row: Row) -> Mention | None:
        """Raises ValueError with what is wrong in the row."""
        if not row["image"] and not row["accession"]:
            raise ValueError("the row names no image")
        if spaced(row["finding"]) in (NORMAL, ""):
            return None
        named = resolve_name(row["finding"], self.vocabulary)
        if not named:
            raise ValueError(f"the vocabulary has no finding {advice(row['finding'], self.vocabulary)}")
        if row["side"] and row["side"].lower() not in SIDE_WORDS:
            raise ValueError(f"the side is {row['side']!r}, not right, left, both or empty")
        status, side = _status(row["status"]), SIDE_WORDS.get(row["side"].lower(), named.side)
        regions = frozenset(both_sides(tuple(filter(str.strip, re.split("[;,|]", row["regions"])))))
        side = None if status == "absent" and side == "both" else side
        return self._placed(Mention(named.finding, status, side, frozenset()), regions)

    def _placed(self, mention: Mention, regions: RegionSet) -> Mention:
        """Its regions, moved to its side, since a user who changes the side seldom changes the regions too."""
        sides = {side_of(region) for region in regions} - {None}
        if mention.side in ("right", "left") and sides and mention.side not in sides:
            regions = frozenset(map(opposite, regions))
        elif mention.side in ("right", "left"):
            regions = frozenset(region for region in regions if side_of(region) in (None, mention.side))
        elif mention.side == "both" and len(sides) == 1:
            regions |= frozenset(map(opposite, regions))
        if regions:
            return replace(mention, regions=prune(regions))
        statement = statement_of(replace(mention, regions=frozenset()), self.vocabulary)
        if not statement:
            raise ValueError(f"no sentence with a term of {mention.finding!r} reads as that finding alone")
        return read(statement.text, self.vocabulary).mentions[0]


def _status(cell: str) -> Status:
    word = cell.lower()
    if word in _POSSIBLE:
        return "possible"
    if VALUES.get(word) is None:
        raise ValueError(f"the status is {cell!r}, not present, absent or possible")
    return "present" if VALUES[word] else "absent"


def _key(image: str, accession: str) -> str:
    return f"image {image.replace(chr(92), '/')}" if image else f"accession {loose_key(accession)}"


def _letters(sentence: str) -> str:
    """What a spreadsheet cannot change in a sentence, even when it saves in another encoding."""
    return re.sub(r"[^a-z0-9]", "", sentence.lower())


def _body_of(linked: Linked) -> Section:
    return "impression" if linked.body and linked.body[0].section == "impression" else "findings"
