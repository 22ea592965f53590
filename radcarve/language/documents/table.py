"""A table of reports as a RIS exports it: the rows of each study become its one final report."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.language.table_words import MISSING
from radcarve.util import keys
from radcarve.util.files import read_mapping
from radcarve.util.tables import Columns, Row, plain, read_rows

_KINDS: dict[str, dict[str, Sequence[str]]] = read_mapping(Path(__file__).with_suffix(".yaml"))
TEXT_COLUMNS, PATIENT_COLUMNS, ATTRIBUTE_COLUMNS = _KINDS["text"], _KINDS["patient"], _KINDS["attribute"]
_KEY_COLUMNS = keys.IMAGE_COLUMNS | keys.KEY_COLUMNS
COLUMNS: Columns = {**_KEY_COLUMNS, **{name: headers for own in _KINDS.values() for name, headers in own.items()}}
_CHANGING = {*_KEY_COLUMNS, *TEXT_COLUMNS, *_KINDS["part"]}
"""The columns that may differ between the rows of one version of a report."""
_APART = "(apart)"
"""Marks a row that does not follow the others of its study."""

# The letters are HL7's result statuses (table 0123).
_STATUSES = {
    "preliminary": r"p|r|i|prelim\w*|provisional|draft|dictated|transcribed|pending|wetread|(un|not)(signed|verified)",
    "cancelled": r"x|d|w|cancell?ed|deleted|void(ed)?|(entered)?inerror|retracted|withdrawn|superseded",
    "addendum": r"a|\w*addend\w+|appended|supplement\w*",
    "corrected": r"c|correct\w+|amend\w+|revised|edited",
}
_ADDENDUM = re.compile(r"\W*addend(um|a)\b", re.IGNORECASE)
_HEADING = re.compile(r"\b(findings|impression|conclusion)\s*:", re.IGNORECASE)


@dataclass(frozen=True)
class ReportText:
    """The text of one report. `findings` and `impression` are sections stored apart, which replace the report's own."""

    report: str = ""
    findings: str = ""
    impression: str = ""
    exam: str = ""
    """The exam's name, where the table gives one."""
    pieced: bool = False
    """It was joined from unnumbered rows, which may have been separate reports."""


@dataclass(frozen=True, eq=False)
class TableReport:
    """The final report of one study or image, with its addenda."""

    row: Row
    """Its first row, with bare keys. The cell `patient` is filled from whichever column names the patient."""
    accessions: tuple[str, ...]
    text: ReportText
    problem: str | None = None
    """Why the rows give no report that can be used."""


def read_report_table(
    path: Path, prefix: str = "", columns: Columns | None = None, notes: list[str] | None = None
) -> list[TableReport]:
    """Each report of the table, in order. No text is interpreted here.

    `prefix` is taken off the accession numbers. `columns` names further columns that go by several headers, and any
    other is kept under its header in lower case. `notes` gets a line on the rows that only their place has joined.
    """
    rows = list(read_rows(path, {**COLUMNS, **(columns or {})}, required=[tuple(_KEY_COLUMNS)], others=True))
    if not rows:
        raise RadCarveError(f"{path} has no rows")
    if not any({"findings", "impression", "report"} & row.cells.keys() for row in rows):
        raise RadCarveError(f"{path} has no findings, impression or report column")
    rounded = {name: keys.rounded_keys(row[name] for row in rows) for name in keys.KEY_COLUMNS}
    studies = _by_study(rows, prefix, rounded)
    joined = [row for own in studies for row in own[1:] if not any(row[name] for name in (*_KEY_COLUMNS, "line"))]
    if joined and notes is not None:
        notes.append(
            f"Rows of {path.name} with no key were joined to the report above them: {len(joined):,} in all "
            f"({_numbers(joined)}{', ...' if joined[10:] else ''}). If one is another study's report, give it its key."
        )
    return [_report(own, prefix, rounded) for own in studies]


def patient_of(cells: Mapping[str, str]) -> str:
    """The patient that a row names, or ""."""
    return next(
        (keys.bare_key(cells[name]) for name in PATIENT_COLUMNS if cells.get(name, "").lower() not in MISSING), ""
    )


def _by_study(rows: Sequence[Row], prefix: str, rounded: Mapping[str, set[str]]) -> list[list[Row]]:
    """The rows of each key. A row without one goes on from the row above, unless it shows itself to be another's."""
    studies: list[list[Row]] = []
    known: dict[tuple[str, ...], list[Row]] = {}
    own: list[Row] = []
    for row in rows:
        above = own
        if any(row[name] for name in _KEY_COLUMNS):
            others = [keys.bare_key(row[name]) for name in _KEY_COLUMNS if name != "accession"]
            accessions = keys.split_accessions(row["accession"], prefix) or ("",)
            names = [] if _rounded(row, rounded) else [(*others, each.casefold()) for each in accessions]
            own = next((known[name] for name in names if name in known), [])
            known |= dict.fromkeys(names, own)
            if own and own is not above and not (row["line"] or row["section"]):
                row = Row(row.line, {**row.cells, _APART: "yes"})
        elif not own or not _goes_on(own, row):
            own = []
        if not own:
            studies.append(own)
        own.append(row)
    return studies


def _rounded(row: Row, rounded: Mapping[str, set[str]]) -> str | None:
    """The column whose key has lost digits, if the row has no other."""
    given = [name for name in _KEY_COLUMNS if row[name]]
    return given[0] if given and all(row[name] in rounded.get(name, ()) for name in given) else None


def _goes_on(above: Sequence[Row], row: Row) -> bool:
    if _status(row) == "addendum":
        return patient_of(row.cells) in ("", patient_of(above[0].cells))
    return not _starts_anew(_versions(above)[-1], row) if len(above) < 1000 else True


def _starts_anew(version: Sequence[Row], row: Row) -> str | None:
    """What shows that the row is no further part of this version of a report."""
    first = version[0]
    if row[_APART]:
        return "other studies stand between them"
    for name, cell in row.cells.items():
        if (
            name not in _CHANGING
            and cell
            and _folded(cell) != _folded(first[name])
            and (first[name] or name in PATIENT_COLUMNS)
        ):
            return f"their {name} differs"
    if row["line"] and any((each["line"], each["section"]) == (row["line"], row["section"]) for each in version):
        return "their line numbers repeat"
    if (own := _headings(row)) and not row["line"] and any(own & _headings(each) for each in version):
        return "each has its own headings"
    return None


def _folded(cell: str) -> str:
    """A cell without what two rows of one report may write differently."""
    return plain(keys.loose_key(unicodedata.normalize("NFKC", cell)))


def _headings(row: Row) -> set[str]:
    return {heading.lower() for heading in _HEADING.findall(row["report"])}


def _versions(rows: Sequence[Row]) -> list[list[Row]]:
    """The rows, cut into the versions and addenda of a report."""
    versions: list[list[Row]] = []
    for row in rows:
        if not versions or (_ADDENDUM.match(row["report"]) and not row["line"]) or _starts_anew(versions[-1], row):
            versions.append([])
        versions[-1].append(row)
    return versions


def _status(row: Row) -> str:
    word = _folded(row["report status"] or row["status"])
    status = next((name for name, pattern in _STATUSES.items() if re.fullmatch(pattern, word)), "final")
    adds = _ADDENDUM.match(row["report"]) or (row["addendum"] and not _has_body(row))
    return "addendum" if adds and status in ("final", "corrected") else status


def _has_body(row: Row) -> bool:
    return bool(row["report"] or row["findings"] or row["impression"])


def _report(rows: Sequence[Row], prefix: str, rounded: Mapping[str, set[str]]) -> TableReport:
    first = rows[0]
    cells = {**first.cells, "patient": patient_of(first.cells)}
    if column := _rounded(first, rounded):
        return TableReport(Row(first.line, cells), (), ReportText(), keys.rounding_problem(column))
    cells |= {name: "" if first[name] in rounded.get(name, ()) else keys.bare_key(first[name]) for name in _KEY_COLUMNS}
    listed = (row["accession"] for row in rows if row["accession"] not in rounded["accession"])
    accessions = tuple(dict.fromkeys(each for cell in listed for each in keys.split_accessions(cell, prefix) if each))
    report = TableReport(Row(first.line, cells | {"accession": ", ".join(accessions)}), accessions, ReportText())
    try:
        if not any(first[name] for name in _KEY_COLUMNS):
            raise ValueError("the row has no accession, study uid or image, and is no part of the report above it")
        return replace(report, text=_final_text(rows))
    except ValueError as error:
        return replace(report, problem=str(error))


def _final_text(rows: Sequence[Row]) -> ReportText:
    """Raises ValueError where the rows hold no one final report."""
    if len({_folded(patient_of(row.cells)) for row in rows} - {""}) > 1:
        raise ValueError(f"rows {_numbers(rows)} have one key and different patients")
    versions = _versions(rows)
    if all(re.match(r"\d{4}-\d\d-\d\d", each[0]["signed"]) for each in versions):
        versions.sort(key=lambda each: each[0]["signed"])
    if numbered := all(keys.loose_key(each[0]["version"]).isdecimal() for each in versions):
        versions.sort(key=lambda each: int(keys.loose_key(each[0]["version"])))
    texts = {status: dict[ReportText, list[Row]]() for status in ("final", *_STATUSES)}
    for version in versions:
        texts[_status(version[0])].setdefault(_joined(version), version)
    finals = [text for text in texts["final"] if _whole(text)]
    if len(finals) > 1 and not (numbered and max(Counter(each[0]["version"] for each in versions).values()) == 1):
        first, second, *_ = own = [texts["final"][text] for text in finals]
        cause = _starts_anew(first, second[0]) or "their texts differ"
        raise ValueError(
            f"rows {_numbers([each[0] for each in own])} give it different reports ({cause}); "
            "keep the final one, or add a column `status` or `line`"
        )
    text = finals[-1] if finals else None
    for status in ("corrected", "addendum"):
        for later in texts[status]:
            text = _amended(text, later, status)
    if not text and (unsigned := next((name for name in ("preliminary", "cancelled") if texts[name]), None)):
        raise ValueError(f"it has only a {unsigned} report")
    return text or ReportText()


def _amended(text: ReportText | None, later: ReportText, status: str) -> ReportText:
    """A later row is the whole report again, or else an addendum to it."""
    old, new = _whole(text) if text else "", _whole(later)
    if not text and status == "addendum" and not _HEADING.search(new) and not later.findings:
        raise ValueError("it has an addendum, but not the final report that this amends")
    if not text or old in new or (status == "corrected" and 2 * len(new) > len(old)):
        return later
    added = "\n".join(filter(None, (later.report, later.findings, later.impression)))
    return replace(text, report=f"{text.report}\n\n{'' if _ADDENDUM.match(added) else 'Addendum: '}{added}")


def _whole(text: ReportText) -> str:
    return " ".join(f"{text.findings} {text.impression} {text.report}".split())


def _joined(version: Sequence[Row]) -> ReportText:
    """The text of one version, from its rows in the order of their line numbers."""
    if numbered := all(keys.loose_key(row["line"]).isdecimal() for row in version):
        sections = list(dict.fromkeys(row["section"] for row in version))
        version = sorted(version, key=lambda row: (sections.index(row["section"]), int(keys.loose_key(row["line"]))))
    lines: dict[str, list[str]] = {name: [] for name in TEXT_COLUMNS}
    section = ""
    for row in version:
        if row["section"] not in ("", section):
            section = row["section"]
            lines["report"].append(f"\n{section.rstrip(':')}:")
        for name, own in lines.items():
            if row[name] not in own[-1:] and (row[name] or (numbered and own)):
                own.append(row[name])
    report, findings, impression, addendum = ("\n".join(own).strip() for own in lines.values())
    report += f"\n\nAddendum:\n{addendum}" if addendum else ""
    exam = next((version[0][name] for name in _KINDS["exam"] if version[0][name]), "")
    # Rows that break off in the middle of a sentence, or leave out the key, are plainly the lines of one report.
    whole = all(any(row[name] for name in _KEY_COLUMNS) and row["report"].endswith(".") for row in version[:-1])
    keyed = any(version[-1][name] for name in _KEY_COLUMNS) and (whole or not lines["report"])
    pieced = keyed and not numbered and not section and any(len(own) > 1 for own in lines.values())
    return ReportText(report, findings, impression, exam, pieced)


def _numbers(rows: Sequence[Row]) -> str:
    return ", ".join(str(row.line) for row in rows[:10])
