"""One of Chest ImaGenome's silver scene graphs, as boxes and statements."""

import re

from pydantic import BaseModel

from radcarve.anatomy.regions import INDEX, Box
from radcarve.language.sentences import split_sentences
from radcarve_training.data.sample import Statement
from radcarve_training.data.supervision import merge_statements

_WET_READ = re.compile(r"WET READ\b.*?(?:\b[AP]M\b|$)", re.DOTALL)
_HEADING = re.compile(
    r"\b(?:findings|impressions?|conclusions?|indications?|(?:clinical )?history|comparisons?|technique"
    r"|exam(?:ination)?|recommendation(?:s|\(s\))?|notification)\s*:",
    re.IGNORECASE,
)
_EXAM_WORD = r"(?:PA|AP|AND|OF|THE|CHEST|FRONTAL|LATERAL|PORTABLE|SINGLE|TWO|SUPINE|UPRIGHT|VIEWS?|RADIOGRAPHS?)"
# Only headings that name the examination: "LEFT LUNG:" carries a side.
_BOILERPLATE = re.compile(rf"FINAL (?:REPORT|ADDENDUM)|_{{4,}}|^\s*(?:{_EXAM_WORD}[ ,]*)+:", re.MULTILINE)


class _Object(BaseModel):
    bbox_name: str
    original_x1: float
    original_y1: float
    original_x2: float
    original_y2: float


class _Attribute(BaseModel):
    bbox_name: str
    phrases: list[str]
    phrase_IDs: list[str]


class SceneGraph(BaseModel):
    """Chest ImaGenome's record of one image: its regions' boxes and phrases."""

    objects: list[_Object]
    attributes: list[_Attribute]

    def boxes(self, rows: int, columns: int) -> dict[str, Box]:
        """Clamped to the image, without those that are empty or lie wholly outside it."""
        boxes = {}
        for each in self.objects:
            x0, x1 = (min(max(x, 0.0), columns) for x in (each.original_x1, each.original_x2))
            y0, y1 = (min(max(y, 0.0), rows) for y in (each.original_y1, each.original_y2))
            if each.bbox_name in INDEX and x1 > x0 and y1 > y0:
                boxes[each.bbox_name] = (x0, y0, float(x1), float(y1))
        return boxes

    def statements(self) -> list[Statement]:
        """The statements, in the report's order. Raises ValueError for phrase ids that are not as published."""
        phrases = []
        for each in self.attributes:
            if len(each.phrases) != len(each.phrase_IDs):
                raise ValueError(f"the {each.bbox_name} has {len(each.phrases)} phrases but {len(each.phrase_IDs)} ids")
            if each.bbox_name in INDEX:
                places = (float(name.rpartition("|")[2]) for name in each.phrase_IDs)
                phrases += [(place, text, each.bbox_name) for place, text in zip(places, each.phrases, strict=True)]
        phrases.sort(key=lambda phrase: phrase[0])
        texts = {text: clean_phrase(text) for text in {text for _, text, _ in phrases}}
        return merge_statements(Statement(text=texts[text], regions=(region,)) for _, text, region in phrases)


def clean_phrase(phrase: str) -> str:
    """Without wet reads, headings, list numbers and line breaks. It may come to nothing."""
    text = _HEADING.sub(" ", _BOILERPLATE.sub(" ", _WET_READ.sub(" ", phrase)))
    return " ".join(split_sentences(" ".join(text.split())))
