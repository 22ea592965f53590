"""Making widgets. They use only setters and `property()`, which Slicer's PythonQt and PySide spell alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

BOUNCE_SECONDS = 0.4
"""A press this soon after the last has finished is half of a double click, and would accept the next study unseen."""


class Widgets:
    def __init__(self, qt: Any, do: Callable[[Callable[[], object]], None]) -> None:
        """`qt` holds Qt's classes, and `do` runs what a button stands for."""
        self.qt, self.do = qt, do
        self.buttons: dict[str, Any] = {}

    def button(self, name: str, action: Callable[[], object], key: str = "", repeats: bool = False) -> Any:
        finished = 0.0

        def press(*_: object) -> None:
            nonlocal finished
            if repeats or time.monotonic() - finished > BOUNCE_SECONDS:
                self.do(action)
            finished = time.monotonic()

        button = self.buttons[name] = self.qt.QPushButton(name)
        button.clicked.connect(press)
        if key:
            button.setShortcut(self.qt.QKeySequence(key))
            button.setToolTip(key)
        return button

    def field(self, hint: str) -> Any:
        field = self.qt.QLineEdit()
        field.setPlaceholderText(hint)
        return field

    def label(self, text: str = "") -> Any:
        label = self.qt.QLabel()
        label.setTextFormat(self.qt.Qt.PlainText)
        label.setWordWrap(True)
        label.setText(text)
        return label

    def rows(self, *rows: Sequence[Any]) -> Any:
        """A widget that holds the rows, one under another."""
        parent = self.qt.QWidget()
        column = self.qt.QVBoxLayout(parent)
        column.setContentsMargins(0, 0, 0, 0)
        for widgets in rows:
            row = self.qt.QHBoxLayout()
            for widget in widgets:
                row.addWidget(widget)
            column.addLayout(row)
        return parent

    def set_options(self, combo: Any, texts: Sequence[str], current: int = 0) -> None:
        combo.blockSignals(True)
        combo.clear()
        combo.addItems(texts)
        combo.setCurrentIndex(current)
        combo.blockSignals(False)

    def set_items(self, listing: Any, texts: Sequence[str], current: int) -> None:
        """Items that stay are kept, since one of them may be sending the signal that led here."""
        while listing.property("count") > len(texts):
            listing.takeItem(0)
        for row, text in enumerate(texts):
            if row == listing.property("count"):
                listing.addItem("")
            listing.item(row).setText(text)
        listing.setCurrentRow(current)
