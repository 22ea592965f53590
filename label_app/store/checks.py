"""Warnings about an edit. The annotator may overrule each one."""

from collections.abc import Iterator, Mapping

from label_app.store.meaning import contradictions, stated
from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import Box, RegionSet, Side, opposite, side_of
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Edit, LabelUnit, LesionBox
from radcarve.safety.agreement import sides_named, sides_of

WHOLE = 0
"""The unit id that stands for a warning about the whole label."""


def warnings(edit: Edit, columns: int, vocabulary: Vocabulary) -> dict[int, list[str]]:
    """The warnings for each unit that has any, by its id."""
    found = {unit.id: [*_of_text(unit, vocabulary), *_of_boxes(unit, edit.boxes, columns)] for unit in edit.units}
    found[WHOLE] = list(dict.fromkeys(_of_label(edit, columns, vocabulary))) if edit.reviewed.text else []
    for denial, statements in contradictions(edit, vocabulary).items():
        for unit in (unit for unit in edit.units if denial in split_sentences(unit.text)):
            found[unit.id].append(f"“{denial}” contradicts “{statements[0]}”")
    return {unit: messages for unit, messages in found.items() if messages}


def is_about(sentence: str, regions: RegionSet, vocabulary: Vocabulary) -> bool:
    """Whether each clause that names anatomy names some of the set's, or of the same lung."""
    claims = (claim for claim in read(sentence, vocabulary).claims if claim.regions)
    return all(with_parents(claim.regions) & with_parents(regions) for claim in claims)


def sides_of_lesion(lesion: LesionBox, edit: Edit, columns: int) -> set[Side]:
    """The patient's sides that its box reaches."""
    midline = _centre(edit.boxes["spine"]) if "spine" in edit.boxes else columns / 2
    reached: dict[Side, bool] = {"right": lesion.box[0] < midline, "left": lesion.box[2] > midline}
    return {side for side, does in reached.items() if does}


def side_of_lesion(lesion: LesionBox, edit: Edit, columns: int) -> Side | None:
    """The side that holds the middle half of its box; None for one on the midline."""
    x0, y0, x1, y1 = lesion.box
    middle = lesion.model_copy(update={"box": (x0 + (x1 - x0) / 4, y0, x1 - (x1 - x0) / 4, y1)})
    sides = sides_of_lesion(middle, edit, columns)
    return sides.pop() if len(sides) == 1 else None


def _of_label(edit: Edit, columns: int, vocabulary: Vocabulary) -> Iterator[str]:
    if edit.units and not any(unit.text for unit in edit.units):
        yield "No card has any text. Write the findings, or untick the text as not reviewed."
    mentions = stated(edit, vocabulary)
    for lesion in (each for each in edit.lesions if each.accepted):
        family, sides = vocabulary.family_of(lesion.finding), sides_of_lesion(lesion, edit, columns)
        named = {each.side for each in mentions if vocabulary.family_of(each.finding) == family}
        if not named:
            yield f"There is a box for {lesion.finding}, but no sentence states it."
        elif named.isdisjoint((None, "both", *sides)):
            yield f"A box for {lesion.finding} is on the patient's {min(sides)}, but the text names the other side."


def _of_text(unit: LabelUnit, vocabulary: Vocabulary) -> Iterator[str]:
    by_sentence = [sides_named(sentence, vocabulary) for sentence in split_sentences(unit.text)]
    named, held = set[str]().union(*by_sentence), sides_of(frozenset(unit.regions))
    for side in sorted(named - held):
        yield f"The text is about the {side} side, but its card has no {side} region."
    if named and named < held and all(by_sentence):
        yield f"The text is about the {min(named)} side alone, but its card has both sides."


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
