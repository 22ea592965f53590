"""`radcarve.Report`: the stored record, which can also show itself and give each output format."""

import base64
import html
import os
from pathlib import Path
from typing import Self

from pydantic import PrivateAttr

from radcarve.errors import InputRejected, RadCarveError
from radcarve.export import formats
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED
from radcarve.export.settings import ExportSettings
from radcarve.export.text import draft_text
from radcarve.imaging import sources
from radcarve.imaging.radiograph import Radiograph, pixel_digest
from radcarve.imaging.sources import ImageLike
from radcarve.report.record import ReportRecord
from radcarve.util.files import write_atomically

_FORMATS = [name for name in FILE_NAMES if name != NOT_ANALYSED]


class Report(ReportRecord):
    """One image's draft, with the fields of `report.json`. `print` gives it as a reader should see it."""

    # Not the pixels themselves, so that a list of the reports of an archive's files stays small.
    _reload: sources.Loader | None = PrivateAttr(None)
    _pixel_digest: str | None = PrivateAttr(None)

    @classmethod
    def of(cls, stored: ReportRecord, reload: sources.Loader | None = None, digest: str | None = None) -> Self:
        """The report of a stored record. `reload` gives the image again, whose pixels must then have this `digest`."""
        report = cls.model_construct(stored.model_fields_set, **dict(stored))
        report._reload, report._pixel_digest = reload, digest
        return report

    def render(self, format: str, image: ImageLike | None = None) -> bytes:
        """The content of the file that `radcarve report` writes in this format, such as ``sr`` or ``png``.

        Args:
            format: One name of `--formats`. Here ``sr`` is the regions' document alone.
            image: The image that was reported, for a report that was read from JSON or whose file has moved.

        Raises:
            RadCarveError: The format is unknown or needs a DICOM image, or the image is gone or is another one.
        """
        name = format.strip().lower()
        if name not in _FORMATS:
            raise RadCarveError(f"unknown format {format!r}; a report's formats are {', '.join(_FORMATS)}")
        if name == "json":  # It needs no image.
            return f"{self.model_dump_json(indent=2)}\n".encode()
        files = formats.render(self, self._radiograph(image), [name], ExportSettings())
        if name not in files:
            raise RadCarveError(f"{name} needs a DICOM image to refer to, and this report's image is not one")
        return files[name]

    def save(self, path: str | os.PathLike[str], format: str | None = None, image: ImageLike | None = None) -> Path:
        """Write `render(format, image)` to a file, atomically. Without a format, the file's name decides.

        Raises:
            RadCarveError: As for `render`, or the name fits no one format, or the file cannot be written.
        """
        path = Path(path).expanduser()
        content = self.render(format or _format_of(path), image)
        try:
            write_atomically(path, content)
        except OSError as error:
            raise RadCarveError(f"cannot write {path}: {error.strerror}") from None
        return path

    def __eq__(self, other: object) -> bool:
        # pydantic would also compare the classes, and where the image came from.
        return dict(self) == dict(other) if isinstance(other, ReportRecord) else NotImplemented

    def __repr__(self) -> str:
        counts = {"sentence": len(self.sentences), "warning": len(self.warnings)}
        parts = [f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items()]
        parts += [f"{each.name} {each.status}" for each in self.findings if each.status in ("present", "possible")]
        if self.review_regions or any(unit.needs_review for unit in self.units):
            parts.append("needs review")
        return f"<radcarve.Report, an unverified draft: {', '.join(parts)}>"

    def __str__(self) -> str:
        return draft_text(self).rstrip()

    def _repr_html_(self) -> str:
        """For a notebook: the overlay, and under it the text, which can be searched and copied."""
        try:
            png = base64.b64encode(self.render("png")).decode()
            overlay = (
                f'<img src="data:image/png;base64,{png}" alt="The radiograph with its boxes" style="max-width:100%">'
            )
        except RadCarveError as error:
            overlay = f"<p>No overlay: {html.escape(str(error))}</p>"
        return f'{overlay}<pre style="white-space:pre-wrap">{html.escape(str(self))}</pre>'

    def _radiograph(self, image: ImageLike | None) -> Radiograph:
        """The reported image, checked, since boxes on any other pixels would be on the wrong patient or side."""
        reload = self._reload if image is None else sources.capture(image)
        if reload is None:
            raise RadCarveError("this report does not hold its image; give it to `render` or `save` as `image`")
        try:
            radiograph = reload()
        except InputRejected as rejection:
            raise RadCarveError(
                f"the report's image cannot be read now ({rejection}); give it to `render` or `save` as `image`"
            ) from None
        if radiograph.info != self.image or self._pixel_digest not in (None, pixel_digest(radiograph)):
            raise RadCarveError("this is not the image that was reported, or it has changed since")
        return radiograph


def _format_of(path: Path) -> str:
    """The format whose usual file name ends this one, or else the one that has its suffix."""
    name, usual = path.name.lower(), {each: FILE_NAMES[each] for each in _FORMATS}
    if exact := [each for each in usual if name.endswith(usual[each])]:
        return max(exact, key=lambda each: len(usual[each]))
    suffix = path.suffix.lower()
    fitting = [each for each in usual if Path(usual[each]).suffix == suffix]
    if suffix[1:] in fitting:
        return suffix[1:]
    if len(fitting) != 1:
        raise RadCarveError(
            f"the name {path.name} does not say which format; give one of {', '.join(fitting or usual)}"
        )
    return fitting[0]
