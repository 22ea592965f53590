"""Two versions side by side, with a tick beside each part that is to be kept."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .widgets import Widgets


class ComparisonView:
    def __init__(self, make: Widgets, combine: Callable[[dict[str, str]], None], cancel: Callable[[], None]) -> None:
        self.make, self.table = make, make.qt.QScrollArea()
        self.table.setWidgetResizable(True)
        self.ticks: dict[str, tuple[Any, Any]] = {}
        self._shown: object = None
        self.root = make.rows(
            [make.label("This study has two versions. Tick what to keep. Both stay on the server.")],
            [self.table],
            [make.button("Cancel", cancel), make.button("Keep what is ticked", lambda: combine(self._choices()))],
        )
        self.root.setVisible(False)

    def show(self, comparison: dict[str, Any] | None, is_conflict: bool) -> None:
        self.root.setVisible(comparison is not None)
        self.make.buttons["Cancel"].setVisible(not is_conflict)
        if comparison is None or comparison is self._shown:
            return
        self._shown, self.ticks = comparison, {}
        qt, label, self._page = self.make.qt, self.make.label, self.make.qt.QWidget()
        grid = qt.QGridLayout(self._page)
        for column, heading in ((1, "Yours" if is_conflict else "Set aside"), (3, comparison["whose"])):
            grid.addWidget(label(heading), 0, column)
            grid.setColumnStretch(column, 1)
        for at, each in enumerate(comparison["differences"]):
            title = f"{each['title']}: changed in both" if each["contested"] else each["title"]
            grid.addWidget(label(title), 2 * at + 1, 0, 1, 4)
            ticks = self.ticks[each["key"]] = (qt.QCheckBox(), qt.QCheckBox())
            for column, side in enumerate(("mine", "theirs")):
                ticks[column].setChecked(each["choice"] in (side, "both"))
                ticks[column].toggled.connect(_keeping_one(ticks[1 - column], each["can_keep_both"]))
                grid.addWidget(ticks[column], 2 * at + 2, 2 * column)
                grid.addWidget(label(each[side]), 2 * at + 2, 2 * column + 1)
        grid.setRowStretch(2 * len(self.ticks) + 1, 1)
        self.table.setWidget(self._page)

    def _choices(self) -> dict[str, str]:
        return {
            key: "theirs" if not mine.isChecked() else "both" if theirs.isChecked() else "mine"
            for key, (mine, theirs) in self.ticks.items()
        }


def _keeping_one(other: Any, can_keep_both: bool) -> Callable[[bool], None]:
    def follow(checked: bool) -> None:
        if not (checked and can_keep_both):
            other.setChecked(not checked)

    return follow
