"""The folder that holds one image's outputs."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from radcarve.export.dicom.source import Source, can_refer_to
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED
from radcarve.export.settings import ROLES, ExportSettings
from radcarve.imaging.identity import pixel_digest
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.record import ModelInfo
from radcarve.util.files import PARTIAL_SUFFIX, write_atomically
from radcarve.version import __version__


@dataclass(frozen=True)
class Results:
    """The folder is named by a hash of all that decides its content.

    So different results never overwrite each other, and since each file is written atomically, one that is there is
    finished: resuming needs no journal.
    """

    image_id: str
    content: str
    """A hash of the pixels, the patient and the study: equal for two files that hold one image."""
    folder: Path
    outputs: tuple[str, ...]
    note: str | None
    """Why some of the outputs that were asked for are left out."""

    @classmethod
    def plan(
        cls, radiograph: Radiograph, model: ModelInfo, output: Path, wanted: Collection[str], settings: ExportSettings
    ) -> "Results":
        """Name the folder, and choose those of the `wanted` outputs that this image can have."""
        source = asdict(Source.of(radiograph.header)) if can_refer_to(radiograph.header) else None
        content = short_hash(radiograph.info.id, pixel_digest(radiograph), source)
        warnings = [warning.code for warning in radiograph.warnings]
        name = short_hash(content, warnings, model.model_dump(), __version__, settings.model_dump())
        wanted = [name for name in wanted if name != NOT_ANALYSED]
        outputs = tuple(name for name in wanted if source or name not in ROLES)
        note = "no SR or Secondary Capture: there is no DICOM instance to refer to"
        return cls(
            radiograph.info.id,
            content,
            output / name,
            outputs or ("json",),
            note if len(outputs) < len(wanted) else None,
        )

    @property
    def paths(self) -> dict[str, str]:
        """Relative to the output folder."""
        return {name: f"{self.folder.name}/{FILE_NAMES[name]}" for name in self.outputs}

    def finished(self) -> bool:
        """Whether every output is already there."""
        paths = [self.folder / FILE_NAMES[name] for name in self.outputs]
        try:
            return all(path.is_file() and path.stat().st_size > 0 for path in paths)
        except OSError:  # Writing will then fail too, and name the cause.
            return False

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write each output atomically, and clear away what a killed run left."""
        for leftover in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink(missing_ok=True)
        for name, data in files.items():
            write_atomically(self.folder / FILE_NAMES[name], data)


def short_hash(*parts: object) -> str:
    """A hash of `parts`, in the form of layout.RESULT_FOLDER."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]
