"""A report's text as its author saw it: without the markup of the system that exported it."""

import html
import re
import unicodedata
from functools import lru_cache

_BLOCK = r"br|p|div|li|tr|ul|ol|h[1-6]|table|tbody|thead|pre|hr|section|body|html"
_INLINE = r"b|i|u|em|strong|span|font|sup|sub|small|a|o:p"
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=[^<>]{0,500})?\s*/?>"
HARD_BREAK = "\N{LINE SEPARATOR}"
"""A break that cannot have come from wrapping, such as the end of an HTML paragraph."""
_FULL = 0.9
"""The share of the longest line from which a line may have been wrapped, as letters differ in width."""
_LINE_END = re.compile(r"[^\S\n]{0,200}\n\s{0,200}(\S{0,40})")
_REDACTION = re.compile(r"___|\[\*\*")

_EDITS = tuple(
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        # Excel writes a carriage return as _x000D_.
        (r"_x000D_\n?|\r\r?\n|[\r\v\f\x85\N{LINE SEPARATOR}]", "\n"),
        # HL7 escapes, its separator of repeated fields, and line ends that a database wrote out.
        (r"\\\.(?:br|sp ?\d*|ce)\\|\\X0D\\\\X0A\\|\\X(?:0D|0A|0D0A)\\|\\r\\n|\\n(?!\\(?![rn]))|~(?!\s?\d)", "\n"),
        (r"\\(?:H|N|\.(?:fi|nf|in|ti|sk) ?[+-]?\d*)\\", ""),
        (r"\\T\\", "&"),
        (r"\\[FSRE]\\", " "),
        (r"<(style|script|head)\b[^<>]{0,200}>[^<]*</\1>", ""),
        (rf"<br{_ATTRIBUTES}\n?", "\n"),
        (r"</t[dh]>\s*<t[dh]\b[^<>]{0,500}>", ": "),
        (rf"</?(?:{_BLOCK}){_ATTRIBUTES}", HARD_BREAK),
        (rf"</?(?:{_INLINE}|td|th){_ATTRIBUTES}", ""),
        (r"\N{PARAGRAPH SEPARATOR}", "\n\n"),
        (r"[\x00-\x08\x0e-\x1f\xad\u200b-\u200f\ufeff]|(?<!\[)\*{2,}(?!\])", ""),
        (r"(?<=\w)\s?\.{4,}\s?(?=\w)", ": "),
        # A ticked box states its finding, and an empty one denies it.
        (r"\[[x✓]\]|[☑☒]", HARD_BREAK),
        (r"\[\s\]|☐", f"{HARD_BREAK}No "),
    )
)


def plain_text(text: str) -> str:
    """The text with one kind of line end, and without HL7's escapes, HTML's tags and invisible characters."""
    lines = text.split(HARD_BREAK)
    for pattern, replacement in _EDITS:
        lines = [pattern.sub(replacement, line) for line in lines]
    return unicodedata.normalize("NFC", html.unescape(HARD_BREAK.join(lines))).replace("\xa0", " ")


def is_full(text: str, at: int) -> bool:
    """Whether a line ends here that had no room for the next word. A redaction hides how long its line was."""
    end = _LINE_END.match(text, at)
    if not end:
        return False
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return len(line) + 1 + len(end[1]) > _FULL * _width(text) or bool(_REDACTION.search(line))


@lru_cache(maxsize=1)
def _width(text: str) -> int:
    """A single word says nothing of it, since wrapping lets a long one run over."""
    return max((len(line.rstrip()) for line in text.split("\n") if " " in line.strip()), default=0)
