"""The studies on offer, and which of them are set aside for validation."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from label_app.errors import NotFound
from label_app.store.records import read_record, write_record
from label_app.store.sources import Folder, Study, Web
from monai_app.node.config import StowRs
from radcarve.record import Record


class _Listing(Record):
    schema_version: Literal[1] = 1
    studies: tuple[Study, ...] = ()


class Validation(Record):
    schema_version: Literal[1] = 1
    studies: dict[str, str] = {}
    """Each with its patient, none of whose images is trained on, even one that comes later."""


class Catalogue:
    def __init__(self, studies: StowRs | Path, workspace: Path) -> None:
        self.source = Folder(studies, workspace) if isinstance(studies, Path) else Web(studies, workspace)
        self._listing, self._validation = workspace / "studies.json", workspace / "validation.json"
        listing = read_record(_Listing, self._listing) or _Listing()
        self.studies = {study.id: study for study in listing.studies}
        """In order of id, which is a hash, so at random."""
        self.validation = read_record(Validation, self._validation) or Validation()

    def __getitem__(self, study: str) -> Study:
        if not isinstance(study, str) or study not in self.studies:
            raise NotFound("no study has that id; /datastore/?output=all lists them")
        return self.studies[study]

    def path(self, study: str) -> Path:
        return self.source.fetch(self[study])

    def refresh(self) -> None:
        found = self.source.scan({study.location: study for study in self.studies.values()})
        studies = {study.id: study for study in sorted(found, key=lambda study: (study.id, study.location))}
        if studies != self.studies:
            write_record(_Listing(studies=tuple(studies.values())), self._listing)
            self.studies = studies

    def set_aside(self, size: int, seen: Collection[str]) -> None:
        """Add whole patients, none with a study in `seen`, up to `size` studies and a third of all.

        A study that is gone before anyone saw it gives up its place.
        """
        by_patient = defaultdict(list)
        for study in self.studies.values():
            by_patient[study.patient].append(study.id)
        chosen = {
            study: who for study, who in self.validation.studies.items() if study in self.studies or study in seen
        }
        for patient, own in sorted(by_patient.items()):
            fits = len(chosen) < size and len(chosen) + len(own) <= len(self.studies) // 3
            if fits and not any(study in seen for study in own):
                chosen |= dict.fromkeys(own, patient)
        if chosen != self.validation.studies:
            validation = Validation(studies=chosen)
            write_record(validation, self._validation)
            self.validation = validation
