"""What the headers and cells of a table of findings say: names, answers, sides and numbers."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from radcarve.language.reading import MentionSide, joint_side, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.tables import Row

MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
"""What spreadsheets and data frames write for no value."""
_THOUSANDS = re.compile(r"[1-9]([.,])\d{3}")
"""Either reading could be a place in an image. That is not so of 91.593, or of 0.125."""
VALUES: dict[str, bool | None] = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "present", "positive", "pos", "+", "x"), True),
    **dict.fromkeys(("0", "no", "n", "false", "f", "absent", "negative", "neg"), False),
    **dict.fromkeys(("-1", "-", "?", "u", "uncertain", "unknown", "unsure", "maybe", "possible", "hedge"), None),
    **dict.fromkeys(("equivocal", *MISSING), None),
}
"""None is unknown."""
SIDE_WORDS: dict[str, MentionSide] = {
    **dict.fromkeys(("right", "r", "rt"), "right"),
    **dict.fromkeys(("left", "l", "lt"), "left"),
    **dict.fromkeys(("both", "b", "bilateral"), "both"),
}
_PUBLISHED = {"lung lesion": "nodule or mass", "enlarged cardiomediastinum": "mediastinal widening"}
"""CheXpert's labels whose words alone would be read otherwise."""
NO_FINDING = frozenset({"no finding", "no findings", "normal"})


@dataclass(frozen=True)
class Named:
    """The finding that a header or a cell names, and the side that the name includes."""

    finding: str
    side: MentionSide | None = None


def spaced(text: str) -> str:
    """A name in lower case, with single spaces for its underscores."""
    return " ".join(text.lower().replace("_", " ").split())


def resolve_name(name: str, vocabulary: Vocabulary) -> Named | None:
    """A finding's own name, or one of its terms with at most a side and a place beside it."""
    if spaced(name) in vocabulary.findings:
        return Named(spaced(name))
    if spaced(name) in _PUBLISHED:
        return Named(_PUBLISHED[spaced(name)])
    tokens = vocabulary.lexicon.tokens(spaced(name))
    stated = (each.finding for each in read(spaced(name), vocabulary).positives)
    found = {each for each in stated if not vocabulary.findings[each].fallback}
    families = set(map(vocabulary.family_of, found))
    known = all(token.has("finding", "description", "anatomy", "side", "or") for token in tokens)
    # A report's slip of the keys is forgiven, but a table's is named, since it would label every row.
    spelt = [word for _, _, word in vocabulary.lexicon.abbreviations.words(spaced(name))]
    if len(families) != 1 or not known or spelt != [word for token in tokens for word in token.words]:
        return None
    side = joint_side(SIDE_WORDS[each] for token in tokens for each in token.names("side"))
    return Named((found if len(found) == 1 else families).pop(), side)


def advice(name: str, vocabulary: Vocabulary) -> str:
    """An unknown name, with the finding that it may have meant."""
    close = get_close_matches(spaced(name), vocabulary.findings, n=1, cutoff=0.7)
    return f"{name!r} (did you mean {close[0]!r}?)" if close else repr(name)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The point or the comma, wherever one of these coordinates has it and it cannot mark thousands."""
    decimals = (re.fullmatch(r"-?\d*([.,])\d+", cell) for cell in cells if not _THOUSANDS.fullmatch(cell))
    return {found[1] for found in decimals if found}


def number(row: Row, column: str, marks: Collection[str] = ".") -> float:
    """A cell's number, with a decimal point or comma. Raises ValueError with the reason to skip the row.

    1.200 and 1,200 are read only in a table that has this decimal mark elsewhere, and no other: see `decimal_marks`.
    """
    text = unicodedata.normalize("NFKC", row[column]).replace("−", "-")
    if (found := _THOUSANDS.fullmatch(text)) and set(marks) != {found[1]}:
        raise ValueError(
            f"{column} is {text!r} in row {row.line}, whose {found[1]!r} may mark thousands or decimals; "
            "save the numbers without thousands separators"
        )
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{column} is {row[column]!r}, not a number")
