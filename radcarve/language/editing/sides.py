"""Swapping a sentence's sides, and taking them out."""

import re

from radcarve.language.editing.prose import rewrite, tidy
from radcarve.language.vocabulary import Vocabulary

_OPPOSITES = {
    "right middle lobe": "lingula",
    "middle lobe": "lingula",
    "left lingula": "right middle lobe",
    "lingula": "right middle lobe",
    "left lingular": "right middle lobe",
    "lingular": "right middle lobe",
    "left retrocardiac": "right basilar",
    "right retrocardiac": "left retrocardiac",
    "retrocardiac": "right basilar",
    "right minor fissure": "left fissure",
    "minor fissure": "left fissure",
    "right horizontal fissure": "left fissure",
    "horizontal fissure": "left fissure",
    "rml": "lingula",
}
for _right, _left in (("right", "left"), ("rightward", "leftward"), ("rt", "lt"), ("rul", "lul"), ("rll", "lll")):
    _OPPOSITES |= {_right: _left, _left: _right}
_OPPOSITES |= {"dextro": "levo", "levo": "dextro"}

_CHAMBER = r"(?![\s-]+(?:atri|ventric|heart\b(?! border)))"
_SIDED = re.compile(
    rf"\b(?:(?:dextro|levo)(?!cardia)|(?:{'|'.join(sorted(_OPPOSITES, key=len, reverse=True))})\b{_CHAMBER})",
    re.IGNORECASE,
)


def mirror(sentence: str) -> str:
    """The sentence for the mirrored image. The heart's chambers keep their names."""

    def swap(match: re.Match[str]) -> str:
        word = _OPPOSITES[match[0].casefold()]
        if match[0].isupper():
            return word.upper()
        return word.capitalize() if match[0][0].isupper() else word

    return _SIDED.sub(swap, sentence)


def drop_sides(sentence: str, vocabulary: Vocabulary) -> str:
    """The sentence with no side, stated ("left") or implied ("lingula")."""
    text = rewrite(sentence, vocabulary.unsided)
    return sentence if text == sentence else tidy(text)
