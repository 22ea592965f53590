"""Who labels what next, with drafts made ahead of time."""

import logging
import threading
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from label_app.errors import NotFound
from label_app.queue import ranking
from label_app.queue.drafter import Drafter
from label_app.store import meaning
from label_app.store.workspace import Workspace
from radcarve.errors import RadCarveError

_READY = 6
"""How many free studies have a draft waiting when the next is any one."""
_DOWNLOADS = 200
"""How many of a DICOMweb server's studies are drafted to be ranked. A folder's all are."""
_BLIND_EVERY = 3
_RESCAN_SECONDS = 300
log = logging.getLogger(__name__)


class Worklist:
    def __init__(self, workspace: Workspace, drafter: Drafter) -> None:
        self.workspace, self.drafter = workspace, drafter
        self._ranks = workspace.settings.strategy != "random"
        self.failed: dict[str, str] = {}
        """Studies that could not be fetched or drafted, each with the cause. They wait for the next scan."""
        self._findings = cache(self._read_findings)
        self._wake, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._work_ahead, name="drafts", daemon=True)

    def next(self, annotator: str, strategy: str, finding: str | None = None, corrections: bool = False) -> str | None:
        """The study that the annotator already holds, or else a free one, which they now hold.

        Any strategy but `random` ranks the studies, for `finding` if one is given. With `corrections`, a finished study
        that they changed and did not submit comes before all others.
        """
        self._ranks, labels = self._ranks or strategy != "random", self.workspace.labels
        for work in labels.autosaves(annotator) if corrections else ():
            if work.study in labels.latest and self._is_there(work.study):
                return work.study
        for last_try in (False, True):
            while study := self._take(annotator, strategy, finding):
                self._wake.set()
                opens = False
                try:
                    if opens := self._can_open(study):
                        return study
                finally:
                    if not opens and not labels.autosave(study, annotator):
                        labels.release(study, annotator)
            if not last_try:
                self._rescan()
        return None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(30)

    def _take(self, annotator: str, strategy: str, finding: str | None) -> str | None:
        labels = self.workspace.labels
        taught = None if strategy == "random" else self._taught()  # It may load a model, so saves must not wait for it.
        with labels.lock:
            holders, unfinished = labels.holders(), self._unfinished()
            for seen in [s for s, who in labels.work if who == annotator and holders.get(s) != annotator]:
                if not labels.autosave(seen, annotator):  # They only looked at it, and have moved on.
                    labels.release(seen, annotator)
            # Work that was left so long that its hold lapsed goes back to its owner, unless someone has taken it.
            own = [s for s in unfinished if (s, annotator) in labels.work and holders.get(s, annotator) == annotator]
            free = [study for study in unfinished if study not in holders]
            study = own[0] if own else self._choose(free, [*labels.latest, *holders], taught, finding)
            if study:
                labels.hold(study, annotator)
            return study

    def _choose(
        self, free: list[str], taken: list[str], taught: Mapping[str, set[str]] | None, finding: str | None
    ) -> str | None:
        """Without `taught`, the studies are not ranked."""
        blind, pool = self._part(free)
        if blind and (not pool or len(taken) % _BLIND_EVERY == _BLIND_EVERY - 1):
            return blind[0]
        profiles = {} if taught is None else self.workspace.profiles()
        if taught is None or profiles.keys().isdisjoint(pool):
            return next(iter(pool), None)
        patients = {study.id: study.patient for study in self.workspace.catalogue.studies.values()}
        drafted, seen = (
            {s: ranking.Candidate(profiles[s], patients.get(s, s), taught.get(s)) for s in studies if s in profiles}
            for studies in (pool, self._part(taken)[1])
        )
        return next(ranking.best_first(drafted, list(seen.values()), finding))

    def _taught(self) -> dict[str, set[str]]:
        """The findings of each label that has reviewed text."""
        read = (label for label in self.workspace.labels.finished() if label.reviewed.text and not label.skip_reason)
        return {label.study: self._findings(label.study, label.revision) for label in read}

    def _read_findings(self, study: str, revision: int) -> set[str]:
        """The `revision` keys the cache."""
        label, vocabulary = self.workspace.labels.latest[study], self.drafter.model.vocabulary
        named = [each.finding for each in meaning.stated(label, vocabulary)]
        named += [each.finding for each in label.lesions if each.accepted]
        return set(map(vocabulary.family_of, named)).intersection(meaning.families(vocabulary))

    def _part(self, studies: list[str]) -> tuple[list[str], list[str]]:
        blind = set(self.workspace.catalogue.validation.studies)
        return [study for study in studies if study in blind], [study for study in studies if study not in blind]

    def _is_there(self, study: str) -> bool:
        try:
            self.workspace.catalogue.path(study)
        except RadCarveError:
            return False
        return True

    def _can_open(self, study: str) -> bool:
        try:
            self.workspace.catalogue.path(study)
            report = self.drafter.draft(study).report
        except Exception as error:
            self.failed[study] = str(error) if isinstance(error, RadCarveError) else type(error).__name__
            if isinstance(error, NotFound):
                return False
            raise
        if report is None:
            self.workspace.fill_validation()
        return report is not None

    def _unfinished(self) -> list[str]:
        return [study for study in self.workspace.unfinished() if study not in self.failed]

    def _rescan(self) -> None:
        self.workspace.refresh()
        self.failed.clear()

    def _work_ahead(self) -> None:
        scanned = time.monotonic()
        while not self._stopping:
            self._wake.clear()
            try:
                if time.monotonic() - scanned > _RESCAN_SECONDS:
                    scanned = time.monotonic()
                    self._rescan()
                if study := self._undrafted():
                    self._can_open(study)
                    continue
                self.workspace.fill_validation()  # The scoring process also finds refusals.
                self._wake.wait(2)
            except Exception as error:
                log.warning("drafting ahead failed: %s", error if isinstance(error, RadCarveError) else type(error))
                self._wake.wait(30)

    def _undrafted(self) -> str | None:
        """First what will be asked for soon, and then each image that may yet be refused, so that counts come true."""
        workspace = self.workspace
        holders, drafted, checked = workspace.labels.holders(), workspace.drafted(), workspace.checked()
        blind, pool = self._part([study for study in self._unfinished() if study not in holders])
        # To check all that a DICOMweb server has would be to download it all.
        rest = pool if isinstance(workspace.settings.studies, Path) else []
        ranked = (rest or pool[:_DOWNLOADS]) if self._ranks else []

        def unchecked(studies: list[str]) -> list[str]:
            return [study for study in studies if study not in checked]

        wanted = [
            *pool[:2],
            *blind[:2],
            *unchecked(blind),
            *pool[:_READY],
            *unchecked(rest),
            *ranked,
            *workspace.refusals(),
        ]
        return next((study for study in wanted if study not in drafted and study not in self.failed), None)
