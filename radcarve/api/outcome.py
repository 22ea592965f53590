"""The one definition of a result: what became of an image, and the key that names it.

The API yields outcomes, and the two sinks store them: an output folder, and a node's queue. A sink takes the key of
each image, has a report drafted unless it holds that key, and calls `drafted` or `refused` for the files to keep.
"""

import hashlib
import json
import logging
import traceback
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from pydicom import Dataset

from radcarve.api.report import Report
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export import formats
from radcarve.export.dicom.source import Source, can_refer_to
from radcarve.export.settings import ExportSettings
from radcarve.imaging.attributes import identifier
from radcarve.imaging.exam import Exam, study_key
from radcarve.imaging.radiograph import Radiograph, pixel_digest
from radcarve.report.frontals import Frontal, with_earlier
from radcarve.report.outside import OutsideFindings
from radcarve.report.record import ModelInfo, ReportRecord
from radcarve.report.site import Site
from radcarve.util.record import Record
from radcarve.version import __version__

EXPLAINED_SKIPS = ("child",)
"""The skips that get a "not analysed" result, as failures do, since a reader would expect a draft."""
_log = logging.getLogger(__name__)


class Setup(Record):
    """Everything apart from the image that decides a result's content."""

    model: ModelInfo
    site: Site = Site()
    settings: ExportSettings = ExportSettings()

    @property
    def digest(self) -> str:
        """A hash of these and of RadCarve's version."""
        return short_hash(self.model_dump(mode="json"), __version__)


class ResultKey(Record):
    """What a result is about, known before the model has run. Equal keys mean the same result.

    The UIDs of the result's own objects would not do, since they follow the boxes, which a GPU does not repeat exactly.
    """

    digest: str
    """A hash of all that decides the content: the pixels, what is read from the header, `findings` and the `Setup`."""
    image: str
    """The SOPInstanceUID, or else a hash of the file."""
    pixels: str | None
    """A hash of the image as displayed. None for a refusal, which is made from the header alone."""
    header: str = ""
    """The `header_digest`."""
    study: str | None
    """Its `study_key`."""
    study_uid: str | None = None
    setup: str
    """The `Setup.digest`."""
    is_dicom: bool = True
    """Whether there is a DICOM instance for DICOM results to refer to."""
    findings: str | None = None
    """A hash of what another model found in the image, where the draft states that."""

    @classmethod
    def of(cls, radiograph: Radiograph, setup: Setup, findings: OutsideFindings | None = None) -> "ResultKey":
        """The key of this image's draft."""
        found = findings and findings.digest
        remarks = [*(notice.model_dump() for notice in radiograph.warnings), *filter(None, [found])]
        key = cls.of_header(radiograph.info.id, pixel_digest(radiograph), radiograph.header, setup, remarks)
        return key.model_copy(update={"findings": found})

    @classmethod
    def of_header(
        cls, image: str, pixels: str | None, header: Dataset | None, setup: Setup, remarks: object
    ) -> "ResultKey":
        """The key of an image that may not be readable. `remarks` are its warnings, or the reason for refusing it."""
        read = header_digest(header)
        digest = short_hash(image, pixels, read, remarks, setup.digest)
        study, uid = (None, None) if header is None else (study_key(header), identifier(header, "StudyInstanceUID"))
        return cls(
            digest=digest,
            image=image,
            pixels=pixels,
            header=read,
            study=study,
            study_uid=uid,
            setup=setup.digest,
            is_dicom=can_refer_to(header),
        )


@dataclass(frozen=True)
class Outcome:
    """What became of one image. `Model.report_many` gives it either a report or a rejection."""

    index: int = 0
    """Its place among the outcomes, from 0."""
    path: Path | None = None
    """The image's file, or None for an image in memory."""
    report: Report | None = None
    rejection: InputRejected | None = None
    key: ResultKey | None = None
    """The name under which a sink stores it. With neither a report nor a rejection, the sink holds it already."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The content of each format that a sink asked for."""

    def drafted(
        self,
        report: ReportRecord,
        radiograph: Radiograph,
        setup: Setup,
        outputs: Collection[str],
        earlier: Iterable[Frontal] = (),
    ) -> "Outcome":
        """The outcome with this report, numbered after the `earlier` frontals of its study, and with its files."""
        report = with_earlier(report, earlier)
        files = formats.render(report, radiograph, outputs, setup.settings)
        return replace(self, report=Report.of(report), key=self.key or ResultKey.of(radiograph, setup), files=files)

    def refused(
        self, rejection: InputRejected, header: Dataset | None, setup: Setup, outputs: Collection[str]
    ) -> "Outcome":
        """The outcome with this rejection and its "not analysed" files, so that silence is never read as normal.

        It has no key and no files when the header names no image for them to refer to, or they cannot be made.
        """
        bare = Outcome(self.index, self.path, rejection=rejection)
        if header is None or not (image := identifier(header, "SOPInstanceUID")):
            return bare
        try:
            files = formats.render_not_analysed(header, rejection, setup.model, outputs, setup.settings)
            return replace(bare, key=ResultKey.of_header(image, None, header, setup, str(rejection)), files=files)
        except Exception as error:
            _log.error('cannot make the "not analysed" result: %s', as_rejection(error).message)
            return bare


def as_rejection(error: Exception) -> InputRejected:
    """Any error as the reason why an image has no report."""
    if isinstance(error, InputRejected):
        # A fresh one, since the traceback holds on to the pixels.
        return InputRejected(error.reason, error.message, error.failed)
    if isinstance(error, RadCarveError):
        return InputRejected("model-error", str(error), failed=True)
    # Where it happened and not what it says, which may quote the file.
    _log.error("unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return InputRejected("internal-error", f"an unexpected {type(error).__name__}; the log says where", failed=True)


def header_digest(header: Dataset | None) -> str:
    """A hash of what results take from a header: the patient, the study and its order, the age and the view."""
    # Not the device, since an archive may stamp its own StationName on a resend.
    exam = Exam.of(header).model_dump(exclude={"device"})
    return short_hash(asdict(Source.of(header)) if can_refer_to(header) else None, exam)


def short_hash(*parts: object) -> str:
    """Twenty hexadecimal digits that depend on `parts` and on nothing else."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]
