"""Who labels what next, with drafts made ahead of time."""

import logging
import threading
import time

from label_app.drafter import Drafter
from label_app.errors import NotFound
from label_app.store.workspace import Workspace
from radcarve.errors import RadCarveError

AHEAD = {"random": 6, "uncertainty": 200}
"""How many free studies have a draft waiting. Uncertainty chooses among those."""
_BLIND_EVERY = 3
_RESCAN_SECONDS = 300
log = logging.getLogger(__name__)


class Worklist:
    def __init__(self, workspace: Workspace, drafter: Drafter) -> None:
        self.workspace, self.drafter = workspace, drafter
        self._ahead = AHEAD[workspace.settings.strategy]
        self._failed: set[str] = set()
        """Studies that could not be fetched or drafted. They wait for the next scan, so that the queue moves on."""
        self._wake, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._work_ahead, name="drafts", daemon=True)

    def next(self, annotator: str, strategy: str) -> str | None:
        """The study that the annotator already holds, or else a free one, which they now hold."""
        self._ahead = max(self._ahead, AHEAD[strategy])
        for last_try in (False, True):
            while study := self._take(annotator, strategy):
                self._wake.set()
                opens = False
                try:
                    if opens := self._can_open(study):
                        return study
                finally:
                    if not opens and not self.workspace.labels.autosave(study, annotator):
                        self.workspace.labels.release(study, annotator)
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

    def _take(self, annotator: str, strategy: str) -> str | None:
        labels = self.workspace.labels
        with labels.lock:
            holders, unfinished = labels.holders(), self._unfinished()
            # Work that was left so long that its hold lapsed goes back to its owner, unless someone has taken it.
            own = [s for s in unfinished if (s, annotator) in labels.work and holders.get(s, annotator) == annotator]
            free = [study for study in unfinished if study not in holders]
            study = own[0] if own else self._choose(free, strategy, len(labels.latest) + len(holders))
            if study:
                labels.hold(study, annotator)
            return study

    def _choose(self, free: list[str], strategy: str, turn: int) -> str | None:
        blind, pool = self._part(free)
        if blind and (not pool or turn % _BLIND_EVERY == _BLIND_EVERY - 1):
            return blind[0]
        scores = self.workspace.scores() if strategy == "uncertainty" else {}
        return max(pool, key=lambda study: scores.get(study) or 0, default=None)

    def _part(self, studies: list[str]) -> tuple[list[str], list[str]]:
        blind = set(self.workspace.catalogue.validation.studies)
        return [study for study in studies if study in blind], [study for study in studies if study not in blind]

    def _can_open(self, study: str) -> bool:
        try:
            self.workspace.catalogue.path(study)
            return self.drafter.draft(study).report is not None
        except NotFound:
            self._failed.add(study)
            return False
        except Exception:
            self._failed.add(study)
            raise

    def _unfinished(self) -> list[str]:
        return [study for study in self.workspace.unfinished() if study not in self._failed]

    def _rescan(self) -> None:
        self.workspace.refresh()
        self._failed.clear()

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
                self._wake.wait(2)
            except Exception as error:
                log.warning("drafting ahead failed: %s", error if isinstance(error, RadCarveError) else type(error))
                self._wake.wait(30)

    def _undrafted(self) -> str | None:
        holders, scores = self.workspace.labels.holders(), self.workspace.scores()
        blind, pool = self._part([study for study in self._unfinished() if study not in holders])
        return next((s for s in [*pool[:2], *blind[:2], *pool[: self._ahead]] if s not in scores), None)
