"""How the next study is chosen, and how many examples a hunted finding still needs."""

from __future__ import annotations

from typing import Any

from .session import Session
from .widgets import Widgets


class QueueChooser:
    def __init__(self, make: Widgets) -> None:
        self.choice, self.progress = make.qt.QComboBox(), make.label()
        self.choice.currentIndexChanged.connect(self._chosen)
        self.root = make.rows([self.choice], [self.progress])
        self._shown: object = None
        self._options: list[tuple[str, str | None, str]] = []
        """Each one's strategy, finding and progress."""

    def show(self, session: Session, status: dict[str, Any]) -> None:
        """Raises ServerError."""
        now = (session, status["studies"]["completed"], status["studies"]["skipped"], status["model"])
        if now == self._shown:
            return
        examples = session.client.call("GET", "/radcarve/examples")
        self._session, self._shown = session, now
        hunts = [("hunt", each["finding"], f"{each['finding']}: {each['summary']}.") for each in examples]
        self._options = [("random", None, ""), ("uncertainty", None, ""), *hunts]
        names = ["any", "one that the model is unsure of", *(f"hunt for {each['finding']}" for each in examples)]
        chosen = (at for at, each in enumerate(self._options) if each[:2] == (session.strategy, session.hunted))
        self.choice.blockSignals(True)
        self.choice.clear()
        self.choice.addItems([f"Next study: {name}" for name in names])
        self.choice.setCurrentIndex(at := next(chosen, 0))
        self.choice.blockSignals(False)
        self._chosen(at)

    def _chosen(self, at: int) -> None:
        self._session.strategy, self._session.hunted, progress = self._options[at]
        self.progress.setText(progress)
