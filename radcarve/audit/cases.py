"""The rows of `cases.csv`: each disagreement, and each study or signed report that could not be compared."""

from collections.abc import Iterator, Mapping, Sequence

from radcarve.audit.comparison import Pair
from radcarve.audit.matching import Match
from radcarve.audit.studies import STATED, UNSAID, Study

HEADER = (
    *("accession", "kind", "finding", "draft_sentence", "signed_sentence", "draft_status", "signed_status"),
    *("draft_side", "signed_side", "probability", "note", "date", "study_uid", "file", "table_line"),
)
KINDS = (
    *("wrong side", "denied finding", "missed finding", "false finding", "side differs"),
    *("no draft", "unusable report", "no signed report", "no result"),
)
"""The worst first."""
_Case = dict[str, object]


def case_rows(matches: Sequence[Match], pairs: Mapping[Study, Pair]) -> list[tuple[object, ...]]:
    """In the order of KINDS, and then of the studies."""
    cases: list[_Case] = []
    for match in matches:
        pair = pairs.get(match.study) if match.study else None
        cases += (_keys(match) | case for case in (_disagreements(pair) if pair else [_not_compared(match)]))
    cases.sort(key=lambda case: KINDS.index(str(case["kind"])))
    return [tuple("" if case.get(column) is None else case[column] for column in HEADER) for case in cases]


def _keys(match: Match) -> _Case:
    study, row = match.study, match.signed.row if match.signed else None
    return {
        "accession": (study and study.exam.accession) or (row and row["accession"]),
        "study_uid": (study and study.record.study_uid) or (row and row["study uid"]),
        "file": (study and "; ".join(study.files)) or (row and row["image"]),
        "date": study and study.date,
        "table_line": row and row.line,
    }


def _disagreements(pair: Pair) -> Iterator[_Case]:
    for name, outcome in pair.outcomes.items():
        kinds = {"fn": "missed finding", "fp": "false finding", "opposite": "wrong side", "partly": "side differs"}
        if kind := "denied finding" if pair.denies(name) else kinds.get(pair.side(name) or outcome):
            case: _Case = {
                "kind": kind,
                "finding": name,
                "probability": pair.study.findings.get(name, UNSAID).probability,
            }
            for whose, findings in (("draft", pair.study.findings), ("signed", pair.signed.findings)):
                said = findings.get(name, UNSAID)
                status = "not mentioned" if said.status == "undecided" else said.status
                case |= {f"{whose}_status": status, f"{whose}_side": said.side, f"{whose}_sentence": said.sentence}
            if outcome == "fn" and any(draft.needs_review for draft in pair.study.drafts):
                case["note"] = "the draft marks a region for review"
            yield case


def _not_compared(match: Match) -> _Case:
    stated = (each for each in (match.signed.findings.values() if match.signed else ()) if each.status in STATED)
    case: _Case = {"signed_sentence": " ".join(dict.fromkeys(each.sentence or "" for each in stated))}
    if match.study is None:
        return case | {"kind": "no result", "note": match.problem}
    if refusal := match.study.record.refusal:
        return case | {"kind": "no draft", "note": refusal.reason}
    return case | {"kind": "unusable report" if match.signed else "no signed report", "note": match.problem}
