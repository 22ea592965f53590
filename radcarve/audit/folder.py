"""The audit's folder, which holds patient data and a reviewer's work. A later audit into it loses neither."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from radcarve.audit.cases import HEADER, AuditCase
from radcarve.audit.page import render_page
from radcarve.audit.results import JointAudit
from radcarve.audit.review import draft_link, write_review
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.wording import plural
from radcarve.util.files import make_private_folder, read_text, write_atomically
from radcarve.util.progress import console
from radcarve.util.tables import plain, read_rows, sheet, unguarded

RESULTS, PAGE, CASES, REVIEW, VERDICTS = "audit.json", "audit.html", "cases.csv", "review.html", "verdicts.csv"
_VERDICTS_HEADER = ("case", "verdict", "comment", "study", "finding")

Fault = Literal["draft", "report", "reading", "unsure"]
"""What a reviewer found wrong: the draft, the signed report, or the rules' reading of that report."""
_FAULTS: dict[str, Fault] = {
    **dict.fromkeys(("draft", "model", "1"), "draft"),
    **dict.fromkeys(("report", "signed", "signedreport", "2"), "report"),
    **dict.fromkeys(("reading", "ourreading", "3"), "reading"),
    **dict.fromkeys(("unsure", "cannottell", "4"), "unsure"),
}


class Judgement(NamedTuple):
    """A reviewer's word on one case, with the study and the finding for whoever reads the file."""

    verdict: Fault | None = None
    comment: str = ""
    study: str = ""
    finding: str = ""

    def changes(self, old: "Judgement") -> dict[str, Any]:
        """The fields that it gives another value. An empty cell takes nothing back."""
        return {name: value for name, value in self._asdict().items() if value and value != getattr(old, name)}


class AuditFolder:
    """Reads the verdicts that the folder and the given files hold, and writes an audit."""

    def __init__(self, path: Path, given: Sequence[Path]) -> None:
        self.path = path
        self.verdicts = read_verdicts(path / VERDICTS) if (path / VERDICTS).is_file() else {}
        self._cases = _digest(path / CASES)
        self._is_edited = self._cases is not None and self._cases != self._written_digest()
        files = {path / CASES: self._typed()} if self._is_edited else {}
        self._take(files | {file: read_verdicts(file) for file in given if file.resolve() != (path / CASES).resolve()})

    def judgement(self, case: str) -> Judgement:
        return self.verdicts.get(case, Judgement())

    def write(self, joint: JointAudit, found: Sequence[AuditCase], vocabulary: Vocabulary) -> None:
        """With one model, `audit.json` is that model's audit alone."""
        if _digest(self.path / CASES) != self._cases:
            raise RadCarveError(f"{self.path / CASES} was saved while the audit ran; run the audit again")
        page = render_page(joint).encode(errors="replace")
        try:
            make_private_folder(self.path)
            if self.verdicts:
                kept = ((case, *each) for case, each in self.verdicts.items())
                write_atomically(self.path / VERDICTS, self._sheet(_VERDICTS_HEADER, kept))
            if self._is_edited and self._cases:
                # A reviewer may have added more than verdicts.
                (self.path / CASES).replace(copy := self.path / f"cases-edited-{self._cases[:8]}.csv")
                console.print(f"Took the verdicts from {CASES}, and kept your copy as {copy.name}.")
            link = cache(partial(draft_link, output=self.path))
            rows = (each.row(link(each.stored), *self.judgement(each.id)[:2]) for each in found)
            content = self._sheet(HEADER, rows)
            write_atomically(self.path / CASES, content)
            stored = joint if len(joint.models) > 1 else next(iter(joint.models.values()))
            stored = stored.model_copy(update={"cases_sha256": hashlib.sha256(content).hexdigest()})
            write_atomically(self.path / RESULTS, f"{stored.model_dump_json(indent=1)}\n".encode())
            write_atomically(self.path / PAGE, page)
            write_review(self.path / REVIEW, found, lambda case: self.judgement(case)[:2], vocabulary)
        except OSError as error:
            raise RadCarveError(f"cannot write to the output folder {self.path}: {error.strerror}") from None
        if unused := len({case for case, each in self.verdicts.items() if each.verdict} - {each.id for each in found}):
            console.print(f"{VERDICTS} also keeps {plural(unused, 'verdict')} on cases that this audit does not have.")

    def _written_digest(self) -> str | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads((self.path / RESULTS).read_bytes())["cases_sha256"])
        return None

    def _typed(self) -> dict[str, Judgement]:
        """The verdicts in an edited `cases.csv`. One that was edited in some other way is not written over."""
        path = self.path / CASES
        has_columns = re.search(r"\bcase\b.*\bverdict\b", read_text(path)[:4000], re.IGNORECASE)
        if has_columns and (typed := read_verdicts(path)):
            return typed
        raise RadCarveError(
            f"{path} has been edited, but has no `verdict` or `comment` beside a `case`, and would be written over; "
            "move it, or choose another -o"
        )

    def _take(self, files: dict[Path, dict[str, Judgement]]) -> None:
        """A verdict that differs from the kept one replaces it, unless two files change it in different ways."""
        kept, changed_by = dict(self.verdicts), dict[str, Path]()
        for path, verdicts in files.items():
            for case, new in verdicts.items():
                now, changes = self.judgement(case), new.changes(kept.get(case, Judgement()))
                if "verdict" in changes and changed_by.setdefault(case, path) != path and new.verdict != now.verdict:
                    both = f"{now.verdict} in {changed_by[case]}, and {new.verdict} in {path}"
                    raise RadCarveError(f"case {case} has the verdict {both}; settle it in one of them")
                self.verdicts[case] = now._replace(**changes)
        if replaced := sum(bool(kept.get(case, Judgement()).verdict) for case in changed_by):
            console.print(f"Replaced {plural(replaced, 'earlier verdict')}.")

    def _sheet(self, header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
        with TemporaryDirectory(dir=self.path, prefix=".auditing-") as folder:
            with sheet(path := Path(folder, CASES), header) as write:
                for row in rows:
                    write(row)
            return path.read_bytes()


def read_verdicts(path: Path) -> dict[str, Judgement]:
    """Each case's verdict and comment, from the review page's file or from `cases.csv` as a spreadsheet saved it."""
    found: dict[str, Judgement] = {}
    columns = dict.fromkeys((*_VERDICTS_HEADER, "accession", "file"), ()) | {"comment": ("comments",)}
    for row in read_rows(path, columns, ["case", "verdict"]):
        if not (row["verdict"] or row["comment"]):
            continue
        word = plain(row["verdict"].removesuffix(".0")).removeprefix("the").removesuffix("wrong").removesuffix("was")
        if row["verdict"] and word not in _FAULTS:
            raise RadCarveError(
                f"{path}, row {row.line}: the verdict is {row['verdict'][:40]!r}; "
                "write what was wrong: draft, report or reading, or else unsure"
            )
        if not row["case"]:
            if row["verdict"]:
                raise RadCarveError(f"{path}, row {row.line}: it has a verdict but no `case`, so it is no disagreement")
            continue
        study = unguarded(row["study"] or row["accession"] or row["file"])
        new = Judgement(_FAULTS.get(word), unguarded(row["comment"]), study, row["finding"])
        old = found.get(case := row["case"].lower(), Judgement())
        if old.verdict and new.verdict and old.verdict != new.verdict:
            raise RadCarveError(f"{path}, row {row.line}: case {case} has the verdicts {old.verdict} and {new.verdict}")
        found[case] = old._replace(**new.changes(old))
    return found


def _digest(path: Path) -> str | None:
    with suppress(OSError):
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return None
