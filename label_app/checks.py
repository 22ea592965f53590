"""Warnings about an edit. The annotator may overrule each one."""

from collections.abc import Iterator, Mapping

from radcarve.anatomy.regions import Box, opposite, side_of
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.agreement import sides_named, sides_of
from radcarve.reporting.label import Edit, LabelUnit


def warnings(edit: Edit, columns: int, vocabulary: Vocabulary) -> dict[int, list[str]]:
    """By unit id, for the units that have any."""
    found = {unit.id: [*_of_text(unit, vocabulary), *_of_boxes(unit, edit.boxes, columns)] for unit in edit.units}
    return {unit: messages for unit, messages in found.items() if messages}


def _of_text(unit: LabelUnit, vocabulary: Vocabulary) -> Iterator[str]:
    by_sentence = [sides_named(sentence, vocabulary) for sentence in split_sentences(unit.text)]
    named, held = set[str]().union(*by_sentence), sides_of(frozenset(unit.regions))
    for side in sorted(named - held):
        yield f"The text is about the {side} side, but the set has no {side} region."
    if named and named < held and all(by_sentence):
        yield f"The text is about the {min(named)} side alone, but the set has both sides."


def _of_boxes(unit: LabelUnit, boxes: Mapping[str, Box], columns: int) -> Iterator[str]:
    for region in unit.regions:
        if region not in boxes:
            yield f"The {region} has no box. Draw one."
        elif side := side_of(region):
            other = boxes.get(opposite(region))
            midline = _centre(boxes["spine"]) if "spine" in boxes else _centre(other) if other else columns / 2
            if (_centre(boxes[region]) < midline) != (side == "right"):
                yield f"The box of the {region} is on the wrong side: the patient's right is the image's left."


def _centre(box: Box) -> float:
    return (box[0] + box[2]) / 2
