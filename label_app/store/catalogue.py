"""The studies on offer, and which of them are set aside for validation."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from label_app.errors import NotFound
from label_app.store.records import read_record, write_record
from label_app.store.sources import CatalogueImage, FolderSource, LeftOut, WebSource
from radcarve.net.settings import StowRs
from radcarve.util.record import Record


class _Listing(Record):
    schema_version: Literal[1] = 1
    studies: tuple[CatalogueImage, ...] = ()


class Validation(Record):
    schema_version: Literal[1] = 1
    studies: dict[str, str] = {}
    """Each validation study with its patient, none of whose images is trained on, even one that comes later."""


class Catalogue:
    def __init__(self, studies: StowRs | Path, workspace: Path) -> None:
        self.source = FolderSource(studies, workspace) if isinstance(studies, Path) else WebSource(studies, workspace)
        self._listing, self._validation = workspace / "studies.json", workspace / "validation.json"
        listing = read_record(_Listing, self._listing) or _Listing()
        self.studies = {study.id: study for study in listing.studies}
        """The images on offer, in order of id. That is a hash, so the order is random."""
        self.left_out: list[LeftOut] = []
        """The other files that the last scan found."""
        self.validation = read_record(Validation, self._validation) or Validation()

    def __getitem__(self, study: str) -> CatalogueImage:
        if not isinstance(study, str) or study not in self.studies:
            raise NotFound("this server has no such study; its image may have been changed or removed")
        return self.studies[study]

    def path(self, study: str) -> Path:
        return self.source.fetch(self[study])

    def refresh(self) -> None:
        found = list(self.source.scan({study.location: study for study in self.studies.values()}))
        copies = sorted(
            (each for each in found if isinstance(each, CatalogueImage)), key=lambda each: (each.id, each.location)
        )
        studies = {study.id: study for study in copies}
        self.left_out = [each for each in found if isinstance(each, LeftOut)] + [
            LeftOut(name=copy.name, code="duplicate", message=f"a copy of {studies[copy.id].name}")
            for copy in copies
            if copy != studies[copy.id]
        ]
        if studies != self.studies or not self._listing.exists():
            write_record(_Listing(studies=tuple(studies.values())), self._listing)
            self.studies = studies

    def choose(self, size: int, seen: Collection[str], refused: Collection[str]) -> dict[str, str]:
        """The validation set with more whole patients, none with a study in `seen`, up to `size` and a third of all.

        A study that is refused, or that is gone before anyone saw it, gives up its place.
        """
        usable = {study.id: study for study in self.studies.values() if study.id not in refused}
        by_patient = defaultdict(list)
        for study in usable.values():
            by_patient[study.patient].append(study.id)
        kept = self.validation.studies.items()
        chosen = {study: who for study, who in kept if study in usable or (study in seen and study not in refused)}
        for patient, own in sorted(by_patient.items()):
            fits = len(chosen) < size and len(chosen.keys() | own) <= len(usable) // 3
            if fits and not any(study in seen for study in own):
                chosen |= dict.fromkeys(own, patient)
        return chosen

    def set_aside(self, studies: dict[str, str]) -> None:
        """Make these studies, each given with its patient, the validation set."""
        if studies != self.validation.studies:
            validation = Validation(studies=studies)
            write_record(validation, self._validation)
            self.validation = validation
