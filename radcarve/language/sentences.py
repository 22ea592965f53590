"""Splitting report text into sentences."""

import re

_ABBREVIATION = re.compile(r"\b(?:dr|drs|vs|approx|e\.g|i\.e|cf|a\.m|p\.m)\.$", re.IGNORECASE)
_NUMBER = r"\d{1,2}[.)]"
_BOUNDARY = re.compile(
    rf"""(?<=[.!?])(?:&gt;\])?\s+
    | (?<=[a-z]{{2}}[.!?])(?=[A-Z]|{_NUMBER}\s)   # a missing space
    | \n\s*\n
    | \n(?=[ \t]*(?:[-*•]\s|{_NUMBER}\s|[A-Z][A-Za-z /]*:))
    | (?<!\b[Nn]o)(?<!\bof)(?<!\bor)(?<!\bthe)(?<!\band)(?<!\bwithout)(?<!,)
      \n(?=[ \t]*[A-Z][a-z])   # a new line with a capital, unless the last one was only wrapped
    """,
    re.VERBOSE,
)
_LIST_MARK = re.compile(rf"^(?:[-*•]\s+|{_NUMBER}(?!\d)[\s,]*)+")


def split_sentences(text: str) -> list[str]:
    """The sentences, on one line each, without list numbers and bullets."""
    pieces: list[str] = []
    for piece in _BOUNDARY.split(text.replace("\r\n", "\n").replace("\r", "\n")):
        piece = " ".join(piece.split())
        if pieces and _ABBREVIATION.search(pieces[-1]):
            pieces[-1] += f" {piece}"
        else:
            pieces.append(piece)
    return [sentence for sentence in map(without_list_mark, pieces) if re.search(r"[^\W\d_]", sentence)]


def without_list_mark(sentence: str) -> str:
    return _LIST_MARK.sub("", sentence.strip())
