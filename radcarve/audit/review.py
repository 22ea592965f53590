"""The page on which a radiologist judges each disagreement. It holds patient data, and loads only local pictures."""

import base64
import hashlib
import io
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from radcarve.audit.cases import AuditCase
from radcarve.audit.drafts import beside, read_stored
from radcarve.audit.studies import STATED, UNSAID, AuditedImage, Said, grouped
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.loader import load
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import ABNORMAL
from radcarve.report.record import ReportRecord
from radcarve.scoring.page import render
from radcarve.util.files import write_atomically
from radcarve.util.progress import track

PICTURES = "pictures"
MOST_CASES = 2000
MOST_PICTURES = 200
"""So many images are opened for a plain picture. Later cases show the draft's overlay alone."""
_PICTURE_SIDE = 1400
_url = partial(quote, errors="surrogateescape")
_Judged = Callable[[str], tuple[str | None, str]]
"""Gives a case's verdict and comment."""


def draft_link(stored: Path | None, output: Path) -> str:
    """The path, from the audit's folder, of a draft's page or else its text or record."""
    return _relative(beside(stored, "html", "txt") or stored, output) if stored else ""


def write_review(path: Path, cases: Sequence[AuditCase], judged: _Judged, vocabulary: Vocabulary) -> None:
    """Write the page and its pictures. Models that have the same disagreement are one case on it."""
    alike = list(grouped((each for each in cases if each.id), lambda each: each.id).values())
    review = _Review(path.parent, vocabulary)
    shown = [review.item(own, *judged(own[0].id)) for own in track(alike[:MOST_CASES], "Writing the review")]
    script = Path(__file__).with_name("review.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = render(__package__, "review.html", cases=shown, total=len(alike), script=script, digest=digest)
    write_atomically(path, page.encode(errors="replace"))
    for picture in (path.parent / PICTURES).glob("[0-9a-f]" * 20 + ".jpg"):
        if picture not in review.pictures.values():
            picture.unlink()


class _Review:
    """Gathers what the page shows of each case."""

    def __init__(self, output: Path, vocabulary: Vocabulary) -> None:
        self._output, self._vocabulary = output, vocabulary
        self.pictures: dict[Path, Path | None] = {}
        """For each image that was opened, its plain picture."""

    def item(self, cases: Sequence[AuditCase], verdict: str | None, comment: str) -> dict[str, Any]:
        first = cases[0]
        assert first.study and first.signed
        views: dict[str | None, dict[str, Any]] = {}
        for case in cases:
            for draft in case.study.drafts if case.study else ():
                view = views.setdefault(draft.keys.get("sop uid"), self._view(draft))
                view["boxes"] += self._boxes(draft, case.finding)
        return {
            "id": first.id,
            "kind": first.kind,
            "finding": first.finding,
            "study": first.label,
            "date": str(first.study.lead.date or ""),
            "row": first.signed.row.line,
            "signed": _statement(first.reported) | {"text": first.signed.text or _listing(first.signed.findings)},
            "drafts": [self._draft(case) for case in cases],
            "views": [view for view in views.values() if view["picture"] or view["overlay"]],
            "verdict": verdict or "",
            "comment": comment,
        }

    def _draft(self, case: AuditCase) -> dict[str, Any]:
        assert case.study
        texts = [own.text if (own := each.model and _report(each.stored)) else each.text for each in case.study.drafts]
        return _statement(case.drafted) | {
            "model": case.model,
            "text": "\n\n".join(filter(None, texts)) or _listing(case.study.findings),
            "link": _url(draft_link(case.stored, self._output)),
        }

    def _view(self, draft: AuditedImage) -> dict[str, Any]:
        files = {"picture": self._picture(draft), "overlay": draft.stored and beside(draft.stored, "png")}
        links = {name: path and _url(_relative(path, self._output)) for name, path in files.items()}
        report = _report(draft.stored)
        return links | {"size": report and (report.image.columns, report.image.rows), "boxes": []}

    def _boxes(self, draft: AuditedImage, finding: str) -> list[Any]:
        if draft.model is None or not (report := _report(draft.stored)):
            return list(draft.findings.get(finding, UNSAID).boxes)
        return [box for each in report.stated if self._vocabulary.family_of(each.name) == finding for box in each.boxes]

    def _picture(self, draft: AuditedImage) -> Path | None:
        """The image with nothing drawn on it, if its file is still there and is still that image."""
        original, image = draft.original, draft.keys.get("sop uid")
        if not original or original in self.pictures or len(self.pictures) >= MOST_PICTURES or not original.is_file():
            return self.pictures.get(original) if original else None
        identity = repr((image, str(original), original.stat().st_mtime_ns))
        path = self._output / PICTURES / f"{hashlib.sha256(identity.encode()).hexdigest()[:20]}.jpg"
        if not path.is_file():
            from radcarve.export.pictures.overlay import preview

            with suppress(InputRejected):
                if (radiograph := load(original)).info.id == image:
                    side = min(_PICTURE_SIDE, max(radiograph.pixels.shape))
                    preview(radiograph, side).save(jpeg := io.BytesIO(), "JPEG", quality=92)
                    write_atomically(path, jpeg.getvalue())
        self.pictures[original] = path if path.is_file() else None
        return self.pictures[original]


@lru_cache(maxsize=16)
def _report(stored: Path | None) -> ReportRecord | None:
    """A draft that cannot be read is shown by its findings."""
    with suppress(RadCarveError):
        return read_stored(stored, ReportRecord) if stored else None
    return None


def _statement(said: Said) -> dict[str, Any]:
    side = {"both": "both sides"}.get(said.side or "", said.side)
    status = ", ".join(filter(None, (said.words, side)))
    return {"status": status, "probability": said.probability, "sentence": said.sentence or ""}


def _listing(findings: Mapping[str, Said]) -> str:
    """What stands in for the text where there is none."""
    stated = [
        f"{'possible ' * (said.status == 'possible')}{name}" + (f" ({said.side})" if said.side else "")
        for name, said in sorted(findings.items())
        if said.status in STATED and name != ABNORMAL
    ]
    return f"States: {'; '.join(stated) or 'no finding'}."


def _relative(path: Path, output: Path) -> str:
    with suppress(ValueError):  # Windows has no relative path to another drive.
        return Path(os.path.relpath(path, output)).as_posix()
    return path.as_posix()
