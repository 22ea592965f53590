"""Fetching the radiographs of the studies that a table lists. No message repeats a key or the server's words."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset, uid

from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging import tags
from radcarve.imaging.attributes import identifier, numbers
from radcarve.imaging.loader import load_header
from radcarve.imaging.rejection_notes import rejected_images
from radcarve.net.dicomweb import answering, search
from radcarve.results.folder import withdraw_images
from radcarve.util.files import PARTIAL_SUFFIX, make_private_folder, open_atomically
from radcarve.util.keys import KEYS, KeyIndex, bare_key, loose_key

_LONGEST_ACCESSION = 16
_MOST_STUDIES = 1000
"""For a server that ignores the filter, and would list its whole archive."""
_COUNT = "NumberOfStudyRelatedInstances"
_IDENTITY = ("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber")
_CORRECTABLE = (*_IDENTITY, "PatientAge", "StudyDate", "ViewPosition")
_FIELDS = ["SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "Modality", "Manufacturer", *_CORRECTABLE]


@dataclass
class Fetched:
    """What came of one key."""

    folders: tuple[Path, ...] = ()
    new_files: int = 0
    dropped_files: int = 0
    problem: str | None = None

    def __str__(self) -> str:
        dropped = f"; dropped {self.dropped_files} file(s) that the server has moved, rejected or removed"
        outcome = self.problem or (f"fetched {self.new_files} file(s)" if self.new_files else "fetched earlier")
        return outcome + (dropped if self.dropped_files else "")


class Fetcher:
    """Keeps a folder, with a subfolder for each study, in line with what a server has. Files are written whole."""

    def __init__(self, client: DICOMwebClient, folder: Path) -> None:
        """The folder lies in an output folder, which loses its drafts of the images that the server has dropped."""
        self._client, self._folder = client, folder
        self._earlier = {column: KeyIndex[str](column) for column in KEYS}
        one_of_each = (path for home in folder.glob("*/") for path in sorted(home.glob("*.dcm"))[:1])
        for header in filter(None, map(load_header, one_of_each)):
            for column, keyword in KEYS.items():
                self._earlier[column].add(identifier(header, keyword), _uid(header, "Study"))

    def fetch(self, column: str, key: str) -> Fetched:
        """Bring the studies with this accession number or study uid up to date.

        Raises:
            RadCarveError: The server or the folder cannot be used, so the next key would fail too.
        """
        fetched, key = Fetched(), bare_key(key)
        try:
            studies, earlier = self._studies(column, key), []
            with suppress(ValueError):
                earlier = self._earlier[column].find(key)
            for study in set(earlier) - studies.keys():
                self._update(study, fetched, None)
            if not studies:
                # Orthanc 1.10 does not decode a query's values.
                hint = "; some servers cannot search for its signs, so list its study uid"
                raise ValueError(f"the server has no study with that {column}{hint * (quote(key, safe='') != key)}")
            if len({identifier(each, "PatientID") for each in studies.values()}) > 1:
                raise ValueError(f"studies of more than one patient have that {column}")
            for study, header in studies.items():
                self._update(study, fetched, int(max(numbers(header, _COUNT), default=0)))
            if not fetched.folders:
                raise ValueError("the study has no radiograph")
        except ValueError as error:
            fetched.problem = fetched.problem or str(error)
        except OSError as error:
            raise RadCarveError(f"cannot write to {self._folder}: {error.strerror}") from None
        return fetched

    def _studies(self, column: str, key: str) -> dict[str, Dataset]:
        keyword = KEYS[column]
        if re.search(r"[*?\\,]", loose_key(key)):
            raise ValueError(f"the {column} has a sign that a search takes for a wildcard or a list")
        ask = partial(self._client.search_for_studies, fields=[keyword, "PatientID", _COUNT])
        for spellings in ([key], _with_zeros(key) if column == "accession" else []):
            # A server may match more loosely than it was asked to, or ignore the filter.
            index = KeyIndex[Dataset](column)
            with answering(self._client, is_search=True):
                for each in spellings:
                    for study in search(ask, "StudyInstanceUID", _MOST_STUDIES, search_filters={keyword: each}):
                        index.add(identifier(study, keyword), study)
            if found := index.find(key):
                return {_uid(study, "Study"): study for study in found}
        return {}

    def _update(self, study: str, fetched: Fetched, count: int | None) -> None:
        """`count` is how many objects the server says that the study has, and None if the key no longer finds it."""
        home, listed = self._folder / _hashed(study), self._list(study, count)
        is_whole, rejected = len(listed) >= (count or 0), set[str]()
        for note in (each for each in listed if each.get("SOPClassUID") == uid.KeyObjectSelectionDocumentStorage):
            # A server that does not act on rejection notes goes on listing what they reject.
            named = rejected_images(self._retrieve(study, note))
            rejected |= {image for image, where in named.items() if where in (None, study)}
        kept = (each for each in listed if not never_reported(each) and _uid(each) not in rejected)
        wanted = {home / f"{_hashed(_uid(each))}.dcm": each for each in kept}
        held = {path: load_header(path) or Dataset() for path in home.glob("*.dcm")}
        stale = {path for path, each in wanted.items() if path not in held or _differs(held[path], each)}
        gone = {path for path, each in held.items() if path not in wanted and (is_whole or _uid(each) in rejected)}
        if count is None:
            gone, stale, wanted = gone | (stale & held.keys()), set(), {}
        withdraw_images(self._folder.parent, {_uid(held[path]): study for path in gone})
        for path in (*gone, *home.glob(f".*{PARTIAL_SUFFIX}")):
            path.unlink()
        fetched.dropped_files += len(gone)
        for path in sorted(stale):
            image = self._retrieve(study, wanted[path])
            make_private_folder(self._folder.parent)
            make_private_folder(self._folder)
            with open_atomically(path) as stream:
                image.save_as(stream)
            fetched.new_files += 1
        if wanted:
            fetched.folders += (home,)
        with suppress(OSError):
            home.rmdir()  # If it is empty.
        if not is_whole:
            listing = f"listed {len(listed)} of the study's {count} objects"
            fetched.problem = f"the server cut its answer short, and {listing}"

    def _list(self, study: str, count: int | None) -> list[Dataset]:
        """Every object of the study. A server that caps its answers may still give them series by series."""
        client = self._client
        with answering(client):
            try:
                listed = search(client.search_for_instances, "SOPInstanceUID", study_instance_uid=study, fields=_FIELDS)
            except requests.HTTPError as error:
                if count is None and error.response.status_code == requests.codes.not_found:
                    return []
                raise
            if len(listed) < (count or 0):
                for series in search(client.search_for_series, "SeriesInstanceUID", study_instance_uid=study):
                    within = {"study_instance_uid": study, "series_instance_uid": series.SeriesInstanceUID}
                    listed += search(client.search_for_instances, "SOPInstanceUID", fields=_FIELDS, **within)
        return list({_uid(each): each for each in listed}.values())

    def _retrieve(self, study: str, listed: Dataset) -> Dataset:
        with answering(self._client):
            image = self._client.retrieve_instance(study, _uid(listed, "Series"), _uid(listed))
        if _uid(image) != _uid(listed):
            raise ValueError("the server sent another image than the one that was asked for")
        return image


def _with_zeros(key: str) -> list[str]:
    """Each accession number that a spreadsheet would have turned into this one."""
    digits = loose_key(key)
    return [digits.zfill(width) for width in range(len(digits), _LONGEST_ACCESSION + 1)] if digits.isdigit() else []


def never_reported(header: Dataset) -> InputRejected | None:
    """Why an object is not worth fetching or queueing, if it is RadCarve's own or no radiograph."""
    try:
        tags.screen(header)
    except InputRejected as rejection:
        if rejection.reason in ("own-output", "not-an-image", "not-a-radiograph"):
            return rejection
    return None


def _differs(held: Dataset, listed: Dataset) -> bool:
    """Whether the server has corrected an image since it was fetched. Not every server lists every attribute."""
    pairs = ((identifier(held, keyword), identifier(listed, keyword)) for keyword in _CORRECTABLE)
    return not held or any(new and new != old for old, new in pairs)


def _uid(header: Dataset, level: str = "SOP") -> str:
    return identifier(header, f"{level}InstanceUID") or ""


def _hashed(uid: str) -> str:
    """So that no text from the server can steer a path."""
    return hashlib.sha256(uid.encode(errors="replace")).hexdigest()[:24]
