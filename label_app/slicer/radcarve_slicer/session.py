"""One annotator's work on one study after another. Any method may raise ServerError, and then loses nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import editing
from .client import Client, ServerError
from .editing import Edit, Unit


class Session:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.anatomy = client.call("GET", "/radcarve/anatomy")
        self.strategy = client.call("GET", "/radcarve/status")["strategy"]
        self.case: dict[str, Any] = {}
        self.active = 0
        self.warnings: dict[str, list[str]] = {}
        self.message = ""
        self.saved = True
        self._history: list[Edit] = []
        self._at = 0
        self._kind = ""
        self._warned_of: Edit | None = None
        self._corner: tuple[float, float] | None = None

    @property
    def edit(self) -> Edit:
        return self._history[self._at]

    @property
    def unit(self) -> Unit | None:
        return next((unit for unit in self.edit["units"] if unit["id"] == self.active), None)

    @property
    def unboxed(self) -> str | None:
        """A region of the active unit whose box is yet to be drawn."""
        return next((each for each in (self.unit or {}).get("regions", ()) if each not in self.edit["boxes"]), None)

    def open(self, study: str) -> None:
        self.autosave()
        case = self.client.call("GET", f"/radcarve/studies/{study}")
        self.warnings = self.client.call("POST", "/radcarve/check", case["edit"])
        self.case, self._history, self._at, self._kind, self._corner = case, [case["edit"]], 0, "", None
        self.active = next((unit["id"] for unit in self.edit["units"]), 0)
        if case["stale"]:
            self.message = f"{case['label']['annotator']} saved this study while you were editing it."

    def next(self) -> bool:
        study = self.client.call("POST", f"/activelearning/{self.strategy}", {}).get("id")
        if study:
            self.open(study)
        else:
            self.message = "The queue is empty: every study is labelled, or another annotator has it."
        return bool(study)

    def change(self, edit: Edit, kind: str = "") -> None:
        """Changes of the same `kind` that follow each other, such as keystrokes, are undone together."""
        if edit != self.edit:
            self._at += not kind or kind != self._kind
            self._history[self._at :] = [edit]
            self._kind, self.saved = kind, False

    def travel(self, step: int) -> None:
        if 0 <= self._at + step < len(self._history):
            self._at, self._kind, self.saved = self._at + step, "", False

    def add(self) -> None:
        self.active = editing.new_id(self.edit)
        self.change(editing.add(self.edit))

    def toggle(self, region: str, both_sides: bool = False) -> None:
        if self.unit is None:
            self.add()
        self._corner = None
        self.change(editing.toggle(self.edit, self.anatomy, self.active, region, both_sides))

    def move_box(self, region: str, box: Sequence[float]) -> None:
        self.change(editing.set_box(self.edit, region, box, self.case), f"box {region}")

    def click(self, x: float, y: float, both_sides: bool = False) -> None:
        """Two clicks draw a missing box. Otherwise a click toggles the smallest region there."""
        if self.unboxed and self._corner:
            self.move_box(self.unboxed, (*self._corner, x, y))
            self._corner = None
        elif self.unboxed:
            self._corner = (x, y)
        elif regions := editing.regions_at(self.edit, x, y):
            self.toggle(regions[0], both_sides)

    def regenerate(self) -> None:
        if self.unit:
            params = {"regions": self.unit["regions"], "boxes": self.edit["boxes"]}
            answer = self.client.send_form("POST", f"/infer/describe?image={self.case['study']}", "params", params)
            nothing = [] if answer["text"] else ["The model has nothing to say of this set; the text is as it was."]
            self.change(editing.set_text(self.edit, self.active, answer["text"] or self.unit["text"]))
            self.message = " ".join(nothing + answer["notices"])

    def autosave(self) -> None:
        if not self.saved:
            self._save(self.edit, "autosave")
            self.warnings = self.client.call("POST", "/radcarve/check", self.edit)

    def submit(self) -> None:
        """A label with warnings takes a second submit."""
        self.warnings = self.client.call("POST", "/radcarve/check", self.edit)
        if self.warnings and self._warned_of is not self.edit:
            self._warned_of, self.active = self.edit, int(next(iter(self.warnings)))
            self.message = "Check the warning. Accept again to submit the label as it is."
        else:
            self.finish(None)

    def finish(self, skip_reason: str | None) -> None:
        self._save({**self.edit, "skip_reason": skip_reason}, "final")
        self.open(self.case["study"])  # If it stays on screen, it must be as saved, or its next edit would be stale.
        self.next()

    def resolve(self, keep_mine: bool) -> None:
        """After a conflict: take the saved label, or make this edit the one that follows it."""
        mine = self.edit
        self.client.call("DELETE", f"/datastore/label?id={mine['study']}&tag=autosave")
        self.saved = True
        self.open(mine["study"])
        if keep_mine:
            self.change({**mine, "revision": self.edit["revision"]})

    def send(self) -> None:
        self.client.call("POST", f"/radcarve/studies/{self.case['study']}/send")
        self.message = f"Revision {self.case['label']['revision']} is in the PACS."

    def _save(self, edit: Edit, tag: str) -> None:
        try:
            self.client.send_form("PUT", f"/datastore/label?image={edit['study']}&tag={tag}", "label", edit, True)
        except ServerError as error:
            self.case["stale"] = self.case["stale"] or error.status == 409
            raise
        self.saved = True
