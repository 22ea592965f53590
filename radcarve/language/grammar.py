"""English apart from the vocabulary: lists of small words, and the mending of a sentence that has been cut."""

import re
from collections.abc import Iterable
from pathlib import Path

from radcarve.language.vocabulary import Rewrite
from radcarve.util.files import read_mapping

_GRAMMAR = read_mapping(Path(__file__).with_suffix(".yaml"))
WORDS = {name: frozenset(own) for name, own in _GRAMMAR["words"].items()}
MENDS = {name: tuple(map(Rewrite.model_validate, own)) for name, own in _GRAMMAR["mends"].items()}
_PLURAL_AFTER_IS = re.compile(
    r"^There is (?:an? )?(?=(?:(?!(?:and|or|in|of|at|on|within|over|along|with)\b)[\w-]+ )*"
    r"(?:opacities|effusions|clips|wires|changes|volumes)(?: (?:in|at|within|over)\b|\.$))"
)


def rewrite(text: str, rewrites: Iterable[Rewrite]) -> str:
    for each in rewrites:
        text = " ".join(each.pattern.sub(each.write, text).split())
    return text


def tidy(text: str) -> str:
    """A capital, a full stop, and no dangling comma or conjunction."""
    text = rewrite(text, MENDS["cut"])
    if not re.search(r"[^\W\d_]", text):
        return ""
    if text.count("(") != text.count(")"):
        text = re.sub(r"[()]", "", text)
    return text[0].upper() + text[1:] + ("" if text[-1] in "?!" else ".")


def is_plural(phrase: str) -> bool:
    return bool(re.search(r"[^sui]s$", phrase.lower()))


def mend_number(sentence: str) -> str:
    """ "There is a surgical clips" becomes "There are surgical clips". A small generator often makes that slip."""
    return _PLURAL_AFTER_IS.sub("There are ", sentence)
