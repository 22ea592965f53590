"""One annotator's work on one study after another. Any method may raise ServerError, and then loses nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from . import editing
from .client import SLOW, Client, ServerError
from .editing import Edit, Unit
from .saving import Saving, Shelf


class Session:
    def __init__(self, client: Client, shelf: Shelf) -> None:
        self.client, self.shelf = client, shelf
        status = client.call("GET", "/radcarve/status")
        self.queue = (status["strategy"], status["hunt"])
        self.anatomy = client.call("GET", "/radcarve/anatomy")
        self.case: dict[str, Any] = {}
        self.saving: Saving
        self.active = self.picked = 0
        """The ids of the active unit, and of the lesion that is picked."""
        self.drawing: dict[str, Any] | None = None
        """The server's reading of a phrase whose lesion is to be drawn next."""
        self.review: dict[str, Any] = {}
        """The server's `warnings` by unit id, with "0" for the whole label; what is `unknown`; and its `offer`."""
        self.message = ""
        self._history: list[Edit] = []
        self._at = 0
        self._kind = ""
        self._warned_of: object = None
        self._corner: tuple[float, float] | None = None

    @property
    def edit(self) -> Edit:
        return self._history[self._at]

    @property
    def unit(self) -> Unit | None:
        return next((unit for unit in self.edit["units"] if unit["id"] == self.active), None)

    @property
    def state(self) -> str:
        return self.saving.state if self.case else "untouched"

    @property
    def comparing(self) -> bool:
        """Whether two versions are to be combined before anything else is done."""
        return self.state == "conflict" or bool(self.case and self.saving.comparison)

    @property
    def is_done(self) -> bool:
        """Whether the screen shows the annotator's own accepted label, so that there is nothing to submit."""
        label = self.case["label"]
        return self.state == "submitted" and label["annotator"] == self.case["annotator"] and not label["skip_reason"]

    @property
    def to_draw(self) -> str | None:
        """The finding that is being drawn, or a region of the active unit that has no box."""
        unboxed = (each for each in (self.unit or {}).get("regions", ()) if each not in self.edit["boxes"])
        return self.drawing["finding"] if self.drawing else next(unboxed, None)

    def deliver(self) -> list[str]:
        """Send the edits that an earlier run left on the shelf. Returns a line for each that is still there."""
        left = []
        for kept in self.shelf.all():
            saving = Saving(self.client, self.shelf, kept)
            with suppress(ServerError):
                saving.flush()
            if saving.problem or saving.state == "conflict":
                left.append(f"{kept['name']} is kept on this computer. {saving.problem or 'It is in conflict.'}")
        return left

    def open(self, study: str) -> None:
        try:
            self.flush()
        except ServerError:
            # An edit that the server refuses outright stays on the shelf, and must not trap the annotator here.
            if self.state != "kept" or self.saving.is_due:
                raise
        self._show(self.client.call("POST", f"/radcarve/studies/{study}", {}, SLOW))

    def next(self) -> None:
        strategy, finding = self.queue
        request = {"finding": finding, "corrections": True}
        study = self.client.call("POST", f"/activelearning/{strategy}", request, SLOW).get("id")
        if study:
            self.open(study)
        else:
            self.message = "The queue is empty: every study is labelled, or another annotator has it."

    def flush(self) -> None:
        if self.case:
            self.saving.flush()

    def change(self, edit: Edit, kind: str = "") -> None:
        """Changes of the same `kind` that follow each other, such as keystrokes, are undone together."""
        if edit != self.edit and not self.comparing:
            self._at += not kind or kind != self._kind
            self._history[self._at :] = [edit]
            self._changed(kind)

    def travel(self, step: int) -> None:
        self.drawing = None
        if 0 <= self._at + step < len(self._history) and not self.comparing:
            self._at += step
            self._changed("")

    def add(self) -> None:
        self.active, self.picked = editing.new_id(self.edit["units"]), 0
        self.change(editing.add(self.edit))

    def readings(self, phrase: str, drawn: bool = False) -> dict[str, Any]:
        """The `choices` of what a phrase may mean, best first, or the `problem` with it."""
        return dict(self.client.call("POST", "/radcarve/phrase", {"edit": self.edit, "phrase": phrase, "drawn": drawn}))

    def write(self, phrase: str, drawn: bool = False) -> None:
        """Add the sentence that a phrase means, in place of any denial of it, and go on to its lesion."""
        answer = self.readings(phrase, drawn)
        if not answer["choices"]:
            raise ServerError(answer["problem"])
        choice = answer["choices"][0]
        self.change(choice["edit"])
        self.active, self._corner = choice["unit"] or self.active, None
        self.drawing = choice if not drawn and choice["finding"] else None
        self.message = " ".join(f"Replaced “{each}”" for each in choice["replaces"])

    def take_offer(self) -> None:
        self.review = self.client.call("POST", "/radcarve/check", self.edit)
        if offer := self.review["offer"]:
            self.change(offer["edit"])
            self.review = self.client.call("POST", "/radcarve/check", self.edit)

    def toggle(self, region: str, both_sides: bool = False) -> None:
        if self.unit is None:
            self.add()
        self._corner, self.picked = None, 0
        self.change(editing.toggle(self.edit, self.anatomy, self.active, region, both_sides))

    def move_box(self, of: str | int, box: Sequence[float]) -> None:
        """`of` is a region, or a lesion's id."""
        if isinstance(of, str):
            self.change(editing.set_box(self.edit, of, box, self.case), f"box {of}")
        else:
            self.change(editing.move_lesion(self.edit, of, box, self.case), f"lesion {of}")

    def click(self, x: float, y: float, both_sides: bool = False) -> None:
        """Two clicks draw a lesion or a missing box. Otherwise a click toggles the smallest region there."""
        if self.to_draw and self._corner:
            box, self._corner = (*self._corner, x, y), None
            if drawing := self.drawing:
                edit = editing.add_lesion(self.edit, drawing["finding"], box, self.case)
                if edit != self.edit:
                    self.picked, self.drawing = edit["lesions"][-1]["id"], None
                    self.change(edit)
                    if drawing["pending"]:
                        self.write(drawing["text"], drawn=True)
            else:
                self.move_box(self.to_draw, box)
        elif self.to_draw:
            self._corner = (x, y)
        elif regions := editing.regions_at(self.edit, x, y):
            self.toggle(regions[0], both_sides)

    def copy_last_blind(self) -> None:
        """Most validation studies are much alike, and these units were never a model's."""
        if not self.edit["units"]:
            self.change({**self.edit, "units": self.case["last_blind_units"]})

    def revert(self) -> None:
        """Give up a correction. It can be undone."""
        self.change(self.case["label"]["edit"])

    def regenerate(self) -> None:
        if self.unit:
            answer = self.client.describe(self.case["study"], self.unit["regions"], self.edit["boxes"])
            nothing = (
                [] if answer["text"] else ["The model has nothing to say of these regions; the text is as it was."]
            )
            self.change(editing.set_text(self.edit, self.active, answer["text"] or self.unit["text"]))
            self.message = " ".join(nothing + answer["notices"])

    def submit(self) -> None:
        """A label with warnings takes a second submit, which also takes the server's offer to mend it."""
        if self.drawing and self.drawing["pending"]:
            raise ServerError(
                f"the {self.drawing['finding']} is not in the text yet: draw it, or type it with its side"
            )
        self.flush()
        if self.comparing:
            return
        if not self.is_done:
            self.review = self.client.call("POST", "/radcarve/check", self.edit)
            warnings, offer = self.review["warnings"], self.review["offer"]
            if warnings and self._warned_of != (self.edit, warnings):
                self._warned_of = (self.edit, warnings)
                self.active = next(filter(None, map(int, warnings)), self.active)
                then = f"{offer['text']} by accepting again." if offer else "Accept again to submit the label as it is."
                self.message = "\n".join((*(each for own in warnings.values() for each in own), then))
                return
            if offer:
                self.change(offer["edit"])
            self.saving.submit(None)
        self._move_on()

    def skip(self, reason: str) -> None:
        if not self.comparing:
            self.saving.submit(reason)
            self._move_on()

    def compare(self, edit: Edit) -> None:
        """Compare a version that was set aside with the one on the screen."""
        self.flush()
        if not self.comparing:
            self.saving.compare(edit)

    def combine(self, choices: Mapping[str, str]) -> None:
        self._show(self.saving.combine(choices))
        self.message = "Combined. Check the result, and accept it." if self.state == "draft" else ""

    def send(self) -> None:
        path, shown = f"/radcarve/studies/{self.case['study']}/send", {"revision": self.saving.kept["revision"]}
        self.message = self.client.call("POST", path, shown, SLOW)["message"]

    def _move_on(self) -> None:
        try:
            if not self.comparing:
                self.next()
        except ServerError as error:
            raise ServerError(f"Submitted, but the next study did not open. {error}", error.status) from None

    def _changed(self, kind: str) -> None:
        self._kind = kind
        self.saving.set(self.edit)
        if self.unit is None:
            self.active = next((unit["id"] for unit in self.edit["units"]), 0)

    def _show(self, case: dict[str, Any]) -> None:
        def take(receipt: dict[str, Any]) -> None:
            case["label"], self.review = receipt["label"], receipt

        self.case, self.review, self.saving = case, case, Saving.of(self.client, self.shelf, case)
        self.saving.on_receipt = take
        self._history, self._at, self._corner, self.drawing = [self.saving.kept["edit"]], 0, None, None
        self.active = self.picked = 0
        self._changed("")
        with suppress(ServerError):  # It keeps its own problem, and is tried again.
            self.saving.flush()
