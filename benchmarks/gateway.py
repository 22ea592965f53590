"""What stands between the node and Orthanc in the soak: a slow STOW-RS server and a C-STORE one, both with faults."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import requests
from pydicom import Dataset

from tests.node.orthanc import Orthanc
from tests.node.peers import Pacs
from tests.node.stow import StowServer, stored, trickle

POISONED_SERIES = 9001
_PIECES, _PIECE_SECONDS = 5, 0.02


@dataclass(frozen=True)
class Arrival:
    """An object that Orthanc took, and when."""

    study: str
    series: int
    time: float


class Gateway:
    """Passes objects on to Orthanc, except the regions SR of each study in `poison`, on which it aborts or hangs."""

    def __init__(self, orthanc: Orthanc, poison: dict[str, str]) -> None:
        self.poison, self.arrivals, self.poison_tries = poison, list[Arrival](), 0
        self._orthanc, self._mended = orthanc, threading.Event()
        self._c_store, self._stow_rs = Pacs(), StowServer(self._answer_stow_rs)
        self._c_store.answer = self._answer_c_store
        self.destinations = (self._stow_rs.settings, self._c_store.settings)

    def start(self) -> None:
        self._c_store.start()
        self._stow_rs.start()

    def stop(self) -> None:
        self._stow_rs.stop()
        self._c_store.stop()

    def mend(self) -> None:
        """From now on the poisoned objects are taken too."""
        self._mended.set()

    def _fault(self, dataset: Dataset) -> str | None:
        is_poisoned = dataset.SeriesNumber == POISONED_SERIES and not self._mended.is_set()
        fault = self.poison.get(dataset.StudyInstanceUID) if is_poisoned else None
        self.poison_tries += bool(fault)
        return fault

    def _answer_c_store(self, dataset: Dataset) -> int | str:
        fault = self._fault(dataset)
        if fault == "hang":
            self._mended.wait()
        return 0 if not fault and self._pass_on(dataset) else "abort"

    def _answer_stow_rs(self, dataset: Dataset) -> Iterator[bytes]:
        fault = self._fault(dataset)
        if fault == "hang":
            yield from trickle(b"HTTP/1.1 200 OK\r\n\r\n")
        if not fault and self._pass_on(dataset):
            [answer] = stored(dataset)
            size = len(answer) // _PIECES + 1
            for start in range(0, len(answer), size):
                time.sleep(_PIECE_SECONDS)
                yield answer[start : start + size]

    def _pass_on(self, dataset: Dataset) -> bool:
        try:
            self._orthanc.upload(dataset)
        except requests.RequestException:
            return False
        self.arrivals.append(Arrival(dataset.StudyInstanceUID, int(dataset.SeriesNumber), time.time()))
        return True
