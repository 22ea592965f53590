"""Fetching the radiographs of the studies that a table lists. No message repeats a key or the server's words."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset

from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging import tags
from radcarve.imaging.attributes import identifier
from radcarve.net.dicomweb import answering
from radcarve.util.files import PARTIAL_SUFFIX, open_atomically
from radcarve.util.keys import KEYS, KeyIndex, check_key, loose_key
from radcarve.util.tables import Row

_UNWANTED = ("own-output", "not-an-image", "not-a-radiograph")
_LONGEST_ACCESSION = 16


@dataclass(frozen=True)
class Fetched:
    """What came of one row."""

    folders: tuple[Path, ...] = ()
    new_files: int = 0
    problem: str | None = None


def fetch_row(client: DICOMwebClient, row: Row, folder: Path) -> Fetched:
    """Fetch the images of the row's study that `folder` lacks. Each file is written whole or not at all.

    Raises:
        RadCarveError: The server or the folder cannot be used, so the next row would fail too.
    """
    try:
        images = {folder / _hashed(study): _images(client, study) for study in _studies(client, row)}
        if not any(images.values()):
            raise ValueError("the study has no radiograph")
        new = sum(_retrieve(client, image, home) for home, own in images.items() for image in own)
    except ValueError as error:
        return Fetched(problem=str(error))
    return Fetched(tuple(home for home, own in images.items() if own), new)


def _studies(client: DICOMwebClient, row: Row) -> list[str]:
    column = next((column for column in KEYS if row[column]), None)
    if column is None:
        raise ValueError("the row has no accession or study uid")
    key, keyword = row[column], KEYS[column]
    check_key(column, key)
    if re.search(r"[*?\\,]", loose_key(key)):
        raise ValueError(f"the {column} has a sign that a search takes for a wildcard or a list")
    for spellings in ([key], _with_zeros(key) if column == "accession" else []):
        index = KeyIndex[Dataset](column)
        with answering(client, is_search=True):
            for each in spellings:
                for item in client.search_for_studies(search_filters={keyword: each}, fields=[keyword, "PatientID"]):
                    # A server may match more loosely than it was asked to, or ignore the filter.
                    index.add(identifier(study := Dataset.from_json(item), keyword), study)
        if found := index.find(key):
            if len({identifier(study, "PatientID") for study in found}) > 1:
                raise ValueError(f"studies of more than one patient have that {column}")
            return [identifier(study, "StudyInstanceUID") or "" for study in found]
    # Orthanc 1.10 does not decode a query's values.
    hint = "" if quote(key, safe="") == key else "; some servers cannot search for its signs, so list its study uid"
    raise ValueError(f"the server has no study with that {column}{hint}")


def _with_zeros(key: str) -> list[str]:
    """Each accession number that a spreadsheet would have turned into this one."""
    digits = loose_key(key)
    return [digits.zfill(width) for width in range(len(digits), _LONGEST_ACCESSION + 1)] if digits.isdigit() else []


def _images(client: DICOMwebClient, study: str) -> list[tuple[str, str, str]]:
    """The study, series and instance UID of each object that may be a radiograph."""
    fields = ["SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "Modality", "Manufacturer"]
    with answering(client):
        headers = [Dataset.from_json(item) for item in client.search_for_instances(study, fields=fields)]
    wanted = filter(_is_wanted, headers)
    return [(study, identifier(each, fields[0]) or "", identifier(each, fields[1]) or "") for each in wanted]


def _is_wanted(header: Dataset) -> bool:
    try:
        tags.screen(header)
    except InputRejected as rejection:
        return rejection.reason not in _UNWANTED
    return True


def _retrieve(client: DICOMwebClient, uids: tuple[str, str, str], folder: Path) -> bool:
    """False when an earlier run fetched it."""
    path = folder / f"{_hashed(uids[2])}.dcm"
    try:
        if path.exists():
            return False
        with answering(client):
            image = client.retrieve_instance(*uids)
        if identifier(image, "SOPInstanceUID") != uids[2]:
            raise ValueError("the server sent another image than the one that was asked for")
        for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        with open_atomically(path) as stream:
            image.save_as(stream)
    except OSError as error:
        raise RadCarveError(f"cannot write to {folder.parent}: {error.strerror}") from None
    return True


def _hashed(uid: str) -> str:
    """So that no text from the server can steer a path."""
    return hashlib.sha256(uid.encode(errors="replace")).hexdigest()[:24]
