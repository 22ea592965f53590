"""The audit's folder, which holds patient data and a reviewer's work. A later audit into it loses neither."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from radcarve.audit import cases
from radcarve.audit.cases import AuditCase, Judgement, read_verdicts, updated
from radcarve.audit.page import render_page
from radcarve.audit.results import JointAudit
from radcarve.audit.review import draft_link, write_review
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.wording import plural
from radcarve.util.files import make_private_folder, read_text, write_atomically
from radcarve.util.progress import console
from radcarve.util.tables import sheet

RESULTS, PAGE, CASES, REVIEW, VERDICTS = "audit.json", "audit.html", "cases.csv", "review.html", "verdicts.csv"


class AuditFolder:
    """Reads the verdicts that the folder and the given files hold, and writes an audit."""

    def __init__(self, path: Path, given: Sequence[Path]) -> None:
        self.path = path
        self.verdicts = read_verdicts(path / VERDICTS) if (path / VERDICTS).is_file() else {}
        self._cases = _digest(path / CASES)
        self._is_edited = self._cases not in (None, self._written_digest())
        changes = {path / CASES: self._typed()} if self._is_edited else {}
        changes |= {file: read_verdicts(file) for file in given if file.resolve() != (path / CASES).resolve()}
        self._take(changes)

    def write(self, joint: JointAudit, found: Sequence[AuditCase], vocabulary: Vocabulary) -> None:
        """With one model, `audit.json` is that model's audit alone."""
        if _digest(self.path / CASES) != self._cases:
            raise RadCarveError(f"{self.path / CASES} was saved while the audit ran; run the audit again")
        page = render_page(joint).encode(errors="replace")
        try:
            make_private_folder(self.path)
            if self.verdicts:
                kept = ((case, *(cell or "" for cell in each)) for case, each in self.verdicts.items())
                write_atomically(self.path / VERDICTS, self._sheet(cases.VERDICTS_HEADER, kept))
            if self._is_edited and self._cases:
                # A reviewer may have added more than verdicts.
                (self.path / CASES).replace(copy := self.path / f"cases-edited-{self._cases[:8]}.csv")
                console.print(f"Took the verdicts from {CASES}, and kept your copy as {copy.name}.")
            link = cache(partial(draft_link, output=self.path))
            rows = (each.row(link(each.stored), self.verdicts.get(each.id, Judgement())) for each in found)
            content = self._sheet(cases.HEADER, rows)
            write_atomically(self.path / CASES, content)
            stored = joint if len(joint.models) > 1 else next(iter(joint.models.values()))
            stored = stored.model_copy(update={"cases_sha256": hashlib.sha256(content).hexdigest()})
            write_atomically(self.path / RESULTS, f"{stored.model_dump_json(indent=1)}\n".encode())
            write_atomically(self.path / PAGE, page)
            write_review(self.path / REVIEW, found, self.verdicts, vocabulary)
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
        if re.search(r"\bcase\b.*\bverdict\b", read_text(path)[:4000], re.IGNORECASE) and (
            typed := read_verdicts(path)
        ):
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
                old, now = kept.get(case, Judgement()), self.verdicts.get(case, Judgement())
                if new.verdict not in (None, old.verdict):
                    if changed_by.setdefault(case, path) != path and new.verdict != now.verdict:
                        raise RadCarveError(
                            f"case {case} has the verdict {now.verdict} in {changed_by[case]}, and {new.verdict} in "
                            f"{path}; settle it in one of them"
                        )
                    now = now._replace(verdict=new.verdict)
                comment = "" if new.comment == old.comment else new.comment
                self.verdicts[case] = updated(now, new._replace(verdict=None, comment=comment))
        if replaced := sum(bool(kept.get(case, Judgement()).verdict) for case in changed_by):
            console.print(f"Replaced {plural(replaced, 'earlier verdict')}.")

    def _sheet(self, header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
        with TemporaryDirectory(dir=self.path, prefix=".auditing-") as folder:
            with sheet(path := Path(folder, CASES), header) as write:
                for row in rows:
                    write(row)
            return path.read_bytes()


def _digest(path: Path) -> str | None:
    with suppress(OSError):
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return None
