"""Assembly: the units' texts become one report, under safety rules 2 to 6. See docs/reference/assembly.md."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from radcarve.anatomy.regions import RegionSet
from radcarve.imaging.radiograph import Notice
from radcarve.language.reading import Mention, overlap, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import Unit, Withheld
from radcarve.report.stated import NEEDS_REVIEW, Sentence
from radcarve.safety import evidence
from radcarve.safety.agreement import hold_to_regions, tie
from radcarve.safety.assessment import Assessment
from radcarve.safety.denials import Denials
from radcarve.safety.ledger import Ledger, Line
from radcarve.safety.merging import Similarity, keep_closest, merge_as_in_paper, merge_exact, merge_safely
from radcarve.util.record import Record

_EMPTY = Notice(
    code="empty-report", message="No sentence is left in the report. That does not mean that the image is normal."
)


class AssemblyConfig(Record):
    """The rules that a recipe may change in order to reproduce the paper."""

    merge: Literal["safe", "closest", "paper"] = "safe"
    """`safe` merges only sentences that state the same facts. `closest` also keeps, of two accounts of one finding in
    one place, that of the unit which holds the place. `paper` merges similar sentences, and can lose a finding."""
    threshold: float = Field(default=0.9, ge=0, le=1)
    """The similarity above which the `paper` rule merges two sentences."""
    single_image: bool = True
    """Remove what one image cannot show, such as comparisons (safety rule 3). Off in the paper."""
    check_sides: bool = True
    """Hold each sentence to the sides and places of its unit's set (safety rule 4). Off in the paper."""
    check_denials: bool = True
    """With no finding head, deny only the findings that the model was shown to detect on its validation images (safety
    rule 5). Off in the paper."""


@dataclass(frozen=True)
class Assembly:
    """The parts of a report that assembly decides."""

    units: tuple[Unit, ...]
    """With `needs_review` set, and after them any unit that was added to carry a sentence."""
    sentences: tuple[Sentence, ...]
    review_regions: RegionSet
    withheld: tuple[Withheld, ...]
    warnings: tuple[Notice, ...]
    meant: Mapping[Mention, str]
    """Each call and each added denial, with its sentence, which therefore need not be read."""


def assemble(
    units: Sequence[Unit],
    vocabulary: Vocabulary,
    config: AssemblyConfig,
    assessment: Assessment,
    similarity: Similarity,
) -> Assembly:
    """Join the units' texts in order, with any calls first. What is stated is settled before what may be denied."""
    ledger = Ledger({unit.id: unit for unit in units}, vocabulary)
    lines = [Line(text, (unit.id,)) for unit in units for text in split_sentences(unit.text)]
    written = {vocabulary.family_of(mention.finding) for mention in ledger.stated(line.text for line in lines)}
    if config.single_image:
        lines = _each(lines, lambda line: evidence.hold_to_one_image(line, ledger))
    lines = _each(lines, lambda line: evidence.hold_to_picture(line, assessment, ledger))
    if assessment.has_head:
        lines = _each(lines, lambda line: evidence.hold_to_calls(line, assessment.calls, ledger))
    else:
        assessment = assessment.beside(ledger.stated(line.text for line in lines), vocabulary)
    sentences, lines = evidence.state_calls(lines, assessment.calls, ledger)
    meant = {call.mention: sentence.text for call, sentence in zip(assessment.calls, sentences, strict=True)}
    if config.check_sides:
        lines = _each(lines, lambda line: hold_to_regions(line, ledger))
    if not assessment.has_head and config.merge == "paper":
        lines = merge_as_in_paper(lines, ledger, similarity, config.threshold)
    elif not assessment.has_head:
        lines = merge_safely(keep_closest(lines, ledger) if config.merge == "closest" else lines, ledger)

    texts = [*(each.text for each in sentences), *(line.text for line in lines)]
    claims = [claim for text in texts for claim in read(text, vocabulary).claims]
    stated = [(mention, claim) for claim in claims for mention in claim.mentions if mention.status != "absent"]
    lost = written - {vocabulary.family_of(mention.finding) for mention, _ in stated}
    lost -= {vocabulary.family_of(name) for name in assessment.never_state}
    review = evidence.regions_to_review(assessment, [mention for mention, _ in stated], ledger)
    denials = Denials(assessment, stated, review, bool(lost), ledger)
    added = denials.unwritten()
    meant |= {denial: line.text for denial, line in added.items()}
    lines = merge_exact([*_each(lines, denials.hold), *added.values()])

    warnings = []
    if review:
        ledger.review.update(unit.id for unit in units if overlap(frozenset(unit.regions), review))
        sentences.append(evidence.review_sentence(review, ledger))
        ledger.review.update(sentences[-1].units)
        warnings.append(Notice(code=NEEDS_REVIEW, message=sentences[-1].text))
    sentences += [tie(line, ledger) for line in lines]
    flagged = (unit.model_copy(update={"needs_review": unit.id in ledger.review}) for unit in ledger.units.values())
    notices = tuple(warnings) if sentences or assessment.is_outside else (_EMPTY,)
    return Assembly(tuple(flagged), tuple(sentences), review, tuple(ledger.withheld), notices, meant)


def _each(lines: Iterable[Line], rule: Callable[[Line], Iterable[Line]]) -> list[Line]:
    return merge_exact([edited for line in lines for edited in rule(line)])
