"""A report's text as its author saw it: without the markup of the system that exported it."""

import html
import re
import unicodedata
from functools import lru_cache

import hl7
from striprtf.striprtf import rtf_to_text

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
        # Text that its author struck out.
        (r"<(s|del|strike)\b[^<>]{0,200}>.{0,2000}?</\1>", ""),
        (r"<(style|script|head)\b[^<>]{0,200}>[^<]*</\1>", ""),
        (rf"<br{_ATTRIBUTES}\n?", "\n"),
        (r"</t[dh]>\s*<t[dh]\b[^<>]{0,500}>", ": "),
        (rf"</?(?:{_BLOCK}){_ATTRIBUTES}", HARD_BREAK),
        (rf"</?(?:{_INLINE}|td|th){_ATTRIBUTES}", ""),
        (r"\N{PARAGRAPH SEPARATOR}", "\n\n"),
        (r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1f\xad\u200b-\u200f\ufeff]|(?<!\[)\*{2,}(?!\])", ""),
        (r"(?<=\w)\s?\.{4,}\s?(?=\w)", ": "),
        # A ticked box states its finding, and an empty one denies it.
        (r"\[[x✓]\]|[☑☒]", HARD_BREAK),
        (r"\[\s\]|☐", f"{HARD_BREAK}No "),
    )
)

_LONGEST_MARKUP = 5_000_000
_STRUCK = re.compile(r"\\(?:striked?1?|deleted)\b[^{}]{0,2000}?(?=\\(?:striked?0|deleted0|plain)\b|\})")
_SEGMENT = re.compile(r"(?:^|\s|\\[rn]|_x000D_){1,3}(?=(?:MSH|PID|PD1|PV[12]|ORC|OBR|OBX|NTE|DG1|TQ1|Z[A-Z0-9]{2})\|)")
_SECTIONS = {"IMP": "Impression", "GDT": "Findings", "ADT": "Addendum", "REC": "Recommendation"}
"""HL7's suffixes of an observation's id (version 2, chapter 7), and the LOINC codes of the same sections."""
_SECTIONS |= {"19005-8": "Impression", "59776-5": "Findings", "18782-3": "Findings", "55107-7": "Addendum"}
_OUTSIDE = re.compile(r"indication|history|reason|comparison|technique|impression|findings|addendum", re.IGNORECASE)


def decode(text: str) -> tuple[str, str]:
    """The report in a cell that may hold RTF or HL7 segments, and the exam's name if the segments give one.

    Raises ValueError for markup that cannot be read.
    """
    if len(text) > _LONGEST_MARKUP:
        raise ValueError(f"the report has {len(text):,} characters, and the limit with markup is {_LONGEST_MARKUP:,}")
    exam = ""
    try:
        if re.search(r"\b(?:OBX|MSH)\|", text):
            text, exam = _from_hl7(text)
        before, *documents = re.split(r"(?=\{\\rtf)", text)
        return "\n".join((before, *map(_from_rtf, documents))) if documents else text, exam
    except (hl7.ParseException, LookupError, AssertionError, TypeError, ValueError):
        raise ValueError("the report's RTF or HL7 is damaged or cut short") from None


def _from_rtf(document: str) -> str:
    """Plain text may follow the document, as an addendum from another row does."""
    markup, end, after = document.rpartition("}")
    braces = re.sub(r"\\.", "", markup + end)
    if not end or braces.count("{") > braces.count("}"):
        raise ValueError("it is cut short")
    text = str(rtf_to_text(_STRUCK.sub(" ", markup + end), errors="replace"))
    if "\\cell" in markup:
        # A table's row is a label and its answer.
        text = re.sub(r":? ?\|", ": ", re.sub(r"\| ?$", HARD_BREAK, text, flags=re.MULTILINE))
    return text + after


def _from_hl7(text: str) -> tuple[str, str]:
    """The text values of the OBX segments that stand, each under the heading that its id gives."""
    text, _, addendum = text.partition("\n\nAddendum:")
    segments = list(filter(None, _SEGMENT.split(" ".join(text.split()))))
    message = hl7.parse("\r".join(["MSH|^~\\&", *(each for each in segments if each.startswith(("OBR|", "OBX|")))]))

    def field(segment: hl7.Segment, number: int) -> str:
        return str(segment[number]) if number < len(segment) else ""

    results = [each for each in message if field(each, 0) == "OBX" and field(each, 2) in ("TX", "FT", "ST", "")]
    results = [each for each in results if field(each, 11) not in ("D", "W", "X")]
    lines, heading = [], ""
    for result in [each for each in results if field(each, 11) != "P"] or results:
        name = field(result, 3)
        coded = next((_SECTIONS[part] for part in re.split("[&^]", name) if part in _SECTIONS), None)
        own = coded or (named[0] if (named := _OUTSIDE.search(name)) else "Findings" if heading else "")
        if own != heading:
            lines.append(f"\n{(heading := own)}:")
        lines.append(field(result, 5).replace("\\E\\", "\\"))
    exams = (field(each, 4).replace("^", " ") for each in message if field(each, 0) == "OBR")
    return "\n".join(lines) + (addendum and f"\n\nAddendum:{addendum}"), " ".join(exams)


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
