"""Where the images are: a folder of any depth, or a DICOMweb server."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset

from label_app.errors import NotFound, PacsError
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.dicom.objects import encode
from radcarve.imaging import dicom, loader, picture, tags
from radcarve.imaging.discovery import Found, discover
from radcarve.net.dicomweb import answering, open_client, search
from radcarve.net.settings import StowRs
from radcarve.util.files import write_atomically
from radcarve.util.record import Record

_SAMPLED = 2**16
_TAGGED_AS = {"body-part-tag": "another body part", "view-tag": "a view that is not frontal"}


class CatalogueImage(Record):
    """One image to label. MONAI Label and the viewers call it a study."""

    id: str
    """A hash of the image, so a label survives the file being moved or renamed."""
    name: str
    patient: str
    """A hash of the patient's id. An image that names no patient or study stands for a patient of its own."""
    location: str
    """The path under the folder in hexadecimal, since it may be in any encoding; or the three UIDs."""
    stamp: str = ""
    """The file's size and time when it was read."""


class LeftOut(Record):
    """A file or instance that is not offered, and why."""

    name: str
    code: str
    message: str

    @classmethod
    def of(cls, name: str, rejection: InputRejected) -> "LeftOut":
        return cls(name=name, code=rejection.reason, message=rejection.message)


class FolderSource:
    def __init__(self, root: Path, workspace: Path) -> None:
        self.root, self.workspace = root, workspace

    def scan(self, known: Mapping[str, CatalogueImage]) -> Iterator[CatalogueImage | LeftOut]:
        """One item for each file. `known` is the last scan by location, which saves reading unchanged files again."""
        for found in discover([self.root]):
            if not found.path.is_relative_to(self.workspace):
                name = os.fsencode(found.source).decode(errors="replace")
                try:
                    yield _read(found, name, known)
                except InputRejected as rejection:
                    yield LeftOut.of(name, rejection)

    def fetch(self, study: CatalogueImage) -> Path:
        path = self.root / os.fsdecode(bytes.fromhex(study.location))
        try:
            with path.open("rb") as stream:
                if _fingerprint(stream) == study.id:
                    return path
        except OSError:
            pass
        raise NotFound(f"the file of study {study.id} was moved, changed or deleted")


class WebSource:
    def __init__(self, server: StowRs, workspace: Path) -> None:
        self.server, self.cache, self.labels = server, workspace / "images", workspace / "labels"

    def scan(self, known: Mapping[str, CatalogueImage]) -> Iterator[CatalogueImage | LeftOut]:
        """One item for each CR or DX instance. To judge each by its pixels would be to download all, so tags decide."""
        for header in self._search():
            uids = [tags.identifier(header, f"{level}InstanceUID") for level in ("Study", "Series", "SOP")]
            name = " ".join(filter(None, (tags.identifier(header, k) for k in ("AccessionNumber", "StudyDate"))))
            name = name or uids[2] or "an instance"
            study = _digest(f"instance {uids[2]}".encode())
            try:
                tags.screen(header)
                for notice in () if (self.labels / study).exists() else tags.warnings(header):
                    if notice.code in _TAGGED_AS:
                        raise InputRejected(notice.code, f"its tags give {_TAGGED_AS[notice.code]}")
                if not all(uids):
                    raise InputRejected("corrupt", "the server lists it without its study, series or instance UID")
            except InputRejected as rejection:
                yield LeftOut.of(name, rejection)
                continue
            yield CatalogueImage(
                id=study, name=name, patient=_patient(header, study), location=" ".join(map(str, uids))
            )

    def fetch(self, study: CatalogueImage) -> Path:
        path = self.cache / f"{study.id}.dcm"
        if not path.exists():
            study_uid, series_uid, instance_uid = study.location.split()
            with self._client() as client:
                content = encode(client.retrieve_instance(study_uid, series_uid, instance_uid))
            write_atomically(path, content)
        return path

    def _search(self) -> list[Dataset]:
        fields = ["PatientID", "StudyInstanceUID", "SeriesInstanceUID", "AccessionNumber", "StudyDate"]
        fields += ["BodyPartExamined", "ViewPosition", "PatientAge"]
        with self._client() as client:
            ask = partial(search, client.search_for_instances, "SOPInstanceUID", fields=fields)
            found = [header for modality in ("CR", "DX") for header in ask(search_filters={"Modality": modality})]
        return list({tags.identifier(header, "SOPInstanceUID"): header for header in found}.values())

    @contextmanager
    def _client(self) -> Iterator[DICOMwebClient]:
        """No error repeats what the server said, which may name a patient."""
        try:
            with open_client(self.server) as client, answering(client):
                yield client
        except (RadCarveError, ValueError) as error:
            raise PacsError(str(error)) from None


def _read(found: Found, name: str, known: Mapping[str, CatalogueImage]) -> CatalogueImage:
    """Raises InputRejected for all that can be refused without decoding the pixels."""
    if found.rejection:
        raise found.rejection
    with suppress(OSError):
        status, location = found.path.stat(), os.fsencode(found.source).hex()
        stamp = f"{status.st_size} {status.st_mtime_ns}"
        if location in known and known[location].stamp == stamp:
            return known[location]
        if found.path.is_file():
            with found.path.open("rb") as stream:
                if (header := _header(stream)) is not None:
                    study = _fingerprint(stream)
                    return CatalogueImage(
                        id=study, name=name, patient=_patient(header, study), location=location, stamp=stamp
                    )
    loader.load(found.path)  # It refuses the file in the words that `radcarve report` uses.
    raise InputRejected("unreadable", "the file changed while it was read")


def _header(stream: BinaryIO) -> Dataset | None:
    """Empty for a PNG or JPEG file, and None for what is no image at all."""
    start = stream.read(dicom.PREFIX_LENGTH)
    if dicom.recognises(start):
        header = dicom.read_header(stream)
        tags.screen(header)
        return header
    return Dataset() if picture.recognises(start) else None


def _fingerprint(stream: BinaryIO) -> str:
    """A hash of the size, start, middle and end, so that an archive is not read whole at each start."""
    size = stream.seek(0, os.SEEK_END)
    parts = [str(size).encode()]
    for offset in (0, size // 2, max(size - _SAMPLED, 0)):
        stream.seek(offset)
        parts.append(stream.read(_SAMPLED))
    return _digest(b"".join(parts))


def _patient(header: Dataset, study: str) -> str:
    name = tags.identifier(header, "PatientID") or tags.identifier(header, "StudyInstanceUID") or study
    return _digest(f"patient {name}".encode(errors="replace"))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
