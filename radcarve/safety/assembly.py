"""Assembly: the units' texts become one report, under safety rules 2 to 6. docs/assembly.md describes each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from radcarve.anatomy.regions import RegionSet
from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Notice
from radcarve.language.grammar import mend_number
from radcarve.language.reading import overlap, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import Sentence, Unit, Withheld
from radcarve.safety.agreement import flag_contradictions, hold_to_regions, tie
from radcarve.safety.assessment import Assessment
from radcarve.safety.evidence import hold_to_evidence, hold_to_picture
from radcarve.safety.ledger import Ledger, Line
from radcarve.safety.merging import Similarity, merge_as_in_paper, merge_exact, merge_safely
from radcarve.safety.review import NEEDS_REVIEW, review_sentence, state_once
from radcarve.safety.single_image import hold_to_one_image
from radcarve.util.record import Record


class AssemblyConfig(Record):
    merge: Literal["safe", "paper"] = "safe"
    """`safe` merges only sentences that state the same facts. `paper` merges similar ones, and can lose a finding."""
    threshold: float = Field(default=0.9, ge=0, le=1)
    """The similarity above which the `paper` rule merges two sentences."""
    single_image: bool = True
    """Remove what one image cannot show, such as comparisons (safety rule 3). Off in the paper."""
    check_sides: bool = True
    """Withhold a sentence that names a side or a place outside its unit's set (safety rule 4). Off in the paper."""


@dataclass(frozen=True)
class Assembly:
    units: tuple[Unit, ...]
    """With `needs_review` set, and after them any unit that was added to carry a rule's sentence."""
    sentences: tuple[Sentence, ...]
    withheld: tuple[Withheld, ...]
    warnings: tuple[Notice, ...]


def assemble(
    units: Sequence[Unit],
    vocabulary: Vocabulary,
    config: AssemblyConfig,
    assessment: Assessment | None,
    similarity: Similarity | None = None,
    outside: RegionSet = frozenset(),
) -> Assembly:
    """Join the units' texts in order, with any calls first. `outside` is the regions that the image cuts off."""
    regions = {unit.id: frozenset(unit.regions) for unit in units}
    all_units, ledger = list(units), Ledger()
    lines = [Line(text, (unit.id,)) for unit in units for text in split_sentences(unit.text)]
    if config.single_image:
        lines = [hold_to_one_image(line, vocabulary, ledger) for line in lines]
    if outside:
        lines = [hold_to_picture(line, outside, vocabulary, ledger) for line in lines]
    if assessment:
        lines = [hold_to_evidence(line, assessment, vocabulary, ledger) for line in lines]
        lines = [ledger.edit(line, mend_number(line.text), "grammar") for line in lines]
    lines = merge_exact([line for line in lines if line.text])
    sentences = []
    if assessment:
        sentences = [state_once(call, lines, all_units, vocabulary, ledger) for call in assessment.calls]
        lines = [line for line in lines if not read(line.text, vocabulary).positives]
    if assessment and assessment.review_regions:
        sentences.append(review_sentence(assessment, all_units))
        ledger.warn(NEEDS_REVIEW, sentences[-1].text, sentences[-1].units)
        ledger.review.update(unit for unit in regions if overlap(regions[unit], assessment.review_regions))
    if config.check_sides:
        lines = [hold_to_regions(line, regions, vocabulary, ledger) for line in lines]
    lines = _merge([line for line in lines if line.text], vocabulary, config, ledger, similarity)
    flag_contradictions(lines, vocabulary, ledger)
    sentences += [tie(line, regions, vocabulary) for line in lines]
    if not sentences:
        ledger.warn("empty-report", "No sentence is left in the report. That does not mean that the image is normal.")

    flagged = [
        unit.model_copy(update={"needs_review": True}) if unit.id in ledger.review else unit for unit in all_units
    ]
    return Assembly(tuple(flagged), tuple(sentences), tuple(ledger.withheld), tuple(ledger.warnings))


def _merge(
    lines: list[Line], vocabulary: Vocabulary, config: AssemblyConfig, ledger: Ledger, similarity: Similarity | None
) -> list[Line]:
    if config.merge == "safe":
        return merge_safely(lines, vocabulary, ledger)
    if similarity is None:
        raise RadCarveError('merge "paper" needs a similarity, such as BertScore; merge "safe" works without one')
    return merge_as_in_paper(lines, vocabulary, ledger, similarity, config.threshold)
