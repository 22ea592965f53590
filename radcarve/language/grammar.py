"""The one slip of grammar that a small generator often makes."""

import re

_PLURAL_AFTER_IS = re.compile(
    r"^There is (?:an? )?(?=(?:(?!(?:and|or|in|of|at|on|within|over|along|with)\b)[\w-]+ )*"
    r"(?:opacities|effusions|clips|wires|changes|volumes)(?: (?:in|at|within|over)\b|\.$))"
)


def mend_number(sentence: str) -> str:
    """ "There is a surgical clips" becomes "There are surgical clips"."""
    return _PLURAL_AFTER_IS.sub("There are ", sentence)
