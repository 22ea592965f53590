"""How the next study is chosen, and how many examples a hunted finding still needs."""

from __future__ import annotations

from typing import Any

from .session import Session
from .widgets import Widgets


class QueueChooser:
    def __init__(self, make: Widgets) -> None:
        self.make, self.choice, self.progress = make, make.qt.QComboBox(), make.label()
        self.choice.currentIndexChanged.connect(self._chosen)
        self.root = make.rows([self.choice], [self.progress])
        self._shown: object = None

    def show(self, session: Session, status: dict[str, Any]) -> None:
        """Raises ServerError."""
        if (now := (session, status["changed"]["labels"])) != self._shown:
            self._queues = session.client.call("GET", "/radcarve/queues")
            self._session, self._shown = session, now
            keys = [(each["strategy"], each["finding"]) for each in self._queues]
            at = keys.index(session.queue) if session.queue in keys else 0
            self.make.set_options(self.choice, [f"Next study: {each['title']}" for each in self._queues], at)
            self._chosen(at)

    def _chosen(self, at: int) -> None:
        self._session.queue = (self._queues[at]["strategy"], self._queues[at]["finding"])
        self.progress.setText(self._queues[at]["progress"])
