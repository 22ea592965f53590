"""The widgets that edit one study."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import editing, search
from .scene import colour_of
from .session import Session
from .widgets import Widgets

_REVIEWED = {
    "boxes": "I reviewed the boxes",
    "sets": "the regions",
    "text": "the text",
    "rest": "I looked, and what the text does not name is absent (Alt+&V)",
}


class StudyView:
    session: Session

    def __init__(self, make: Widgets) -> None:
        self.make, self.merging, self._was_drawing = make, False, False
        qt, do, button = make.qt, make.do, make.button
        self.units, self.lesions, self.warnings = qt.QListWidget(), qt.QListWidget(), make.label()
        self.region, self.finding = make.field("Type a region, then Enter"), make.field("Add a finding, then Enter")
        self.text, self.reason, self.matches = make.field("Text"), make.field("Why skip it?"), make.label()
        self.both, self.clicking = qt.QCheckBox("Both sides"), qt.QCheckBox("Click the image")
        self.reviewed = {part: qt.QCheckBox(words) for part, words in _REVIEWED.items()}
        self.unknown = make.label()
        self.units.setWordWrap(True)
        self.lesions.setMaximumHeight(70)
        self.units.currentRowChanged.connect(lambda row: do(lambda: self._pick(row)))
        self.lesions.currentRowChanged.connect(lambda row: do(lambda: self._pick_lesion(row)))
        self.region.textEdited.connect(lambda _: self._suggest([" + ".join(each) for each in self._regions()]))
        self.region.returnPressed.connect(lambda: do(self._toggle_typed))
        self.finding.textEdited.connect(lambda text: do(lambda: self._preview(text)))
        self.finding.returnPressed.connect(lambda: do(self._write_typed))
        self.text.textEdited.connect(lambda text: do(lambda: self._type(text)))
        for box in self.reviewed.values():
            box.toggled.connect(lambda _: do(self._review))
        self.root = make.rows(
            [self.finding],
            [self.matches],
            [self.units],
            [self.region, self.both, self.clicking],
            [self.text, button("Regenerate", lambda: self.session.regenerate(), "Alt+G")],
            [self.warnings, button("Replace the denial", lambda: self.session.take_offer())],
            [
                button("New", lambda: self.session.add()),
                button("Delete", lambda: self.session.change(editing.remove(self.session.edit, self.session.active))),
                button("Split", lambda: self.session.change(editing.split(*self._active()))),
                button("Merge", self._start_merge),
                button("Mirror", lambda: self.session.change(editing.mirror(*self._active()))),
            ],
            [self.lesions],
            [
                button("Accept lesion", lambda: self._change_lesion(editing.accept_lesion)),
                button("Delete lesion", lambda: self._change_lesion(editing.remove_lesion)),
            ],
            [
                button("Undo", lambda: self.session.travel(-1), repeats=True),
                button("Redo", lambda: self.session.travel(1), repeats=True),
                button("Copy my last report", lambda: self.session.copy_last_blind()),
                button("Drop my changes", lambda: self.session.revert()),
                button("Send to PACS", lambda: self.session.send()),
            ],
            [self.reviewed[part] for part in ("boxes", "sets", "text")],
            [self.reviewed["rest"]],
            [self.unknown],
            [self.reason, button("Skip", self._skip), button("Accept and next", self._accept, "Ctrl+Return")],
        )

    def show(self) -> None:
        session, case, buttons = self.session, self.session.case, self.make.buttons
        self._show_lists()
        text = session.unit["text"] if session.unit else ""
        if self.text.property("text") != text:
            self.text.setText(text)
        draw = [f"Click two corners of the {session.to_draw}."] if session.to_draw else []
        if self._was_drawing != bool(draw):
            self._was_drawing = bool(draw)
            self.clicking.setChecked(bool(draw))
        warnings, unknown = session.review["warnings"], session.review["unknown"]
        found = [each for unit in dict.fromkeys((0, session.active)) for each in warnings.get(str(unit), [])]
        self.warnings.setText("\n".join(found + draw))
        for part, box in self.reviewed.items():
            box.setChecked(bool(session.edit["reviewed"].get(part)))
        self.reviewed["rest"].setVisible(bool(unknown))
        heading = "Vouched absent" if self.reviewed["rest"].isChecked() else "Left unknown"
        more = f" and {len(unknown) - 4} more" if unknown[4:] else ""
        self.unknown.setText(f"{heading}: {', '.join(unknown[:4])}{more}." if unknown else "")
        self.unknown.setToolTip(", ".join(unknown))
        buttons["Replace the denial"].setVisible(bool(session.review["offer"]))
        submitted = session.state == "submitted"
        buttons["Regenerate"].setEnabled(not case["blind"])
        buttons["Copy my last report"].setVisible(bool(case["last_blind_units"] and not session.edit["units"]))
        buttons["Drop my changes"].setVisible(bool(case["label"] and not submitted))
        buttons["Send to PACS"].setEnabled(case["can_send"] and submitted and not case["label"]["skip_reason"])

    def _show_lists(self) -> None:
        session, qt = self.session, self.make.qt
        units, lesions = session.edit["units"], session.edit["lesions"]
        doubted = {*session.case["needs_review"], *map(int, session.review["warnings"])}
        texts = [f"{'[check] ' * (u['id'] in doubted)}{', '.join(u['regions'])}\n{u['text']}" for u in units]
        self.make.set_items(self.units, texts, _row_of(units, session.active))
        for row, unit in enumerate(units):
            swatch = qt.QPixmap(12, 12)
            swatch.fill(qt.QColor(colour_of(unit["id"])))
            self.units.item(row).setIcon(qt.QIcon(swatch))
        proposed = "? It is trained on only if you accept or move it."
        texts = [each["finding"] + ("" if each["accepted"] else proposed) for each in lesions]
        self.make.set_items(self.lesions, texts, _row_of(lesions, session.picked))

    def _active(self) -> tuple[editing.Edit, search.Anatomy, int]:
        return self.session.edit, self.session.anatomy, self.session.active

    def _type(self, text: str) -> None:
        session = self.session
        if session.unit is None:
            session.add()
        session.change(editing.set_text(session.edit, session.active, text), f"text {session.active}")

    def _pick(self, row: int) -> None:
        picked, merging, self.merging = self.session.edit["units"][row]["id"], self.merging, False
        if merging:
            self.session.change(editing.merge(*self._active(), picked))
        else:
            self.session.active, self.session.picked = picked, 0

    def _pick_lesion(self, row: int) -> None:
        self.session.picked = self.session.edit["lesions"][row]["id"]

    def _change_lesion(self, change: Callable[[editing.Edit, int], editing.Edit]) -> None:
        self.session.change(change(self.session.edit, self.session.picked))
        self.session.picked = 0

    def _start_merge(self) -> None:
        self.merging = self.session.unit is not None and not self.merging
        self.session.message = "Pick the card to merge into this one." if self.merging else ""

    def _regions(self) -> list[list[str]]:
        return search.find_regions(self.session.anatomy, self.region.property("text"))

    def _preview(self, phrase: str) -> None:
        # Slicer stands still while it waits, so a server that is away is not asked at each key.
        choices = [] if self.session.saving.problem else self.session.readings(phrase)["choices"]
        self._suggest([" in place of ".join((each["text"], *each["replaces"])) for each in choices])

    def _suggest(self, names: list[str]) -> None:
        self.matches.setText(f"Enter takes the first: {', '.join(names[:4])}" if names else "")

    def _toggle_typed(self) -> None:
        if found := self._regions():
            self.session.toggle(found[0][0], self.both.isChecked() or len(found[0]) > 1)
            self.region.clear()
            self._suggest([])
            self.text.setFocus()
        else:
            self.session.message = "No region has that name."

    def _write_typed(self) -> None:
        self.session.write(self.finding.property("text"))
        self.finding.clear()
        self._suggest([])

    def _review(self) -> None:
        reviewed = {part: box.isChecked() for part, box in self.reviewed.items()}
        self.session.change({**self.session.edit, "reviewed": reviewed})

    def _skip(self) -> None:
        self.session.skip(self.reason.property("text"))
        self.reason.clear()

    def _accept(self) -> None:
        if self.finding.property("text").strip():
            self.session.message = (
                "You have typed a finding that is not added yet. Press Enter in its field, or clear it."
            )
        elif self.reason.property("text").strip():
            self.session.message = "You have typed a reason to skip this study. Press Skip, or clear the reason."
        else:
            self.session.submit()


def _row_of(items: list[dict[str, Any]], wanted: int) -> int:
    return next((row for row, item in enumerate(items) if item["id"] == wanted), -1)
