"""The widgets. They use only setters and `property()`, which Slicer's PythonQt and PySide spell alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import editing
from .client import Client, ServerError
from .scene import StudyScene, colour_of
from .session import Session

_AUTOSAVE_MS, _STATUS_MS = 500, 5000


class Panel:
    def __init__(self, qt: Any, scene: Any, on_load: Callable[[Any], None]) -> None:
        """`qt` holds Qt's classes, and `on_load` is to show a volume in the coronal view."""
        self.qt, self._on_load = qt, on_load
        self.scene = StudyScene(scene, self._box_moved, self._clicked)
        self.session: Session
        self.buttons: dict[str, Any] = {}
        self._study, self._showing, self._merging, self._finished = "", False, False, list[str]()
        self.root, self.queue, self.work = qt.QWidget(), qt.QWidget(), qt.QWidget()
        self.message, self.status = self._label(), self._label()
        self.url, self.name = self._field("Server"), self._field("Your name")
        self.password = self._field("Password, if it has users")
        self.url.setText("http://127.0.0.1:8000")
        self.password.setEchoMode(qt.QLineEdit.Password)
        self.labels = qt.QComboBox()
        self.labels.currentIndexChanged.connect(lambda at: self._do(lambda: self._reopen(at)))
        training = [
            self._button("Train", lambda: self.session.client.call("POST", "/train/", {})),
            self._button("Cancel training", lambda: self.session.client.call("DELETE", "/train/")),
        ]
        self._fill(self.queue, [self._button("Next study", lambda: self.session.next()), self.labels], training)
        self._build_work()
        connect = [self.name, self.password, self._button("Connect", self._connect)]
        self._fill(self.root, [self.url], connect, [self.work], [self.message], [self.queue], [self.status])
        self.queue.setEnabled(False)
        self.work.setEnabled(False)
        self._saver, self._poller = qt.QTimer(), qt.QTimer()
        self._saver.setSingleShot(True)
        self._saver.timeout.connect(lambda: self._do(self.session.autosave, by_user=False))
        self._poller.timeout.connect(self._poll)

    def close(self) -> None:
        if self._study:
            self._do(self.session.autosave, by_user=False)
        self._saver.stop()
        self._poller.stop()
        self.scene.clear()

    def _build_work(self) -> None:
        qt, button = self.qt, self._button
        self.about, self.units, self.warnings = self._label(), qt.QListWidget(), self._label()
        self.region, self.text, self.reason = self._field("Region"), self._field("Text"), self._field("Why skip it?")
        self.both, self.clicking = qt.QCheckBox("Both sides"), qt.QCheckBox("Click the image")
        self.reviewed = {part: qt.QCheckBox(f"I reviewed the {part}") for part in ("boxes", "sets", "text")}
        self.units.setWordWrap(True)
        self.units.currentRowChanged.connect(lambda row: self._do(lambda: self._pick(row)))
        self.region.returnPressed.connect(lambda: self._do(self._toggle_typed))
        self.text.textEdited.connect(lambda text: self._do(lambda: self._change(editing.set_text, text, kind="text")))
        self.clicking.toggled.connect(self.scene.take_clicks)
        for box in self.reviewed.values():
            box.toggled.connect(lambda _: self._do(self._review))
        self._fill(
            self.work,
            [self.about],
            [self.units],
            [self.region, self.both, self.clicking],
            [self.text, button("Regenerate", lambda: self.session.regenerate(), "Ctrl+G")],
            [self.warnings],
            [
                button("New", lambda: self.session.add()),
                button("Delete", lambda: self._change(editing.remove)),
                button("Split", lambda: self.session.change(editing.split(*self._active()))),
                button("Merge", self._start_merge),
                button("Mirror", lambda: self.session.change(editing.mirror(*self._active()))),
            ],
            [
                button("Undo", lambda: self.session.travel(-1)),
                button("Redo", lambda: self.session.travel(1)),
                button("Send to PACS", lambda: self.session.send()),
                button("Load theirs", lambda: self.session.resolve(keep_mine=False)),
                button("Keep mine", lambda: self.session.resolve(keep_mine=True)),
            ],
            list(self.reviewed.values()),
            [
                self.reason,
                button("Skip", lambda: self.session.finish(self.reason.property("text"))),
                button("Accept and next", lambda: self.session.submit(), "Ctrl+Return"),
            ],
        )

    def _do(self, action: Callable[[], object], by_user: bool = True) -> None:
        """Every signal comes through here, so that a refusal is shown and the widgets follow the session."""
        if self._showing:
            return
        if by_user and hasattr(self, "session"):
            self.session.message = ""
        try:
            action()
            message = self.session.message
        except ServerError as error:
            message = str(error)
        self._showing = True
        try:
            if hasattr(self, "session") and self.session.case:
                self._show()
                if by_user and not self.session.saved:
                    self._saver.start(_AUTOSAVE_MS)
        except ServerError as error:
            message = str(error)
        finally:
            self._showing = False
        self.message.setText(message)

    def _show(self) -> None:
        session, case = self.session, self.session.case
        if case["study"] != self._study or not self.scene.volume.GetScene():
            self.work.setEnabled(False)  # Until its own image is up, a study cannot be accepted.
            self.clicking.setChecked(False)
            self.scene.load(session.client.pixels(case["study"]), case)
            self._on_load(self.scene.volume)
            self._study, self._merging = case["study"], False
            self.reason.clear()
            self._poll()
        self.work.setEnabled(True)
        self.scene.show(session.edit, session.active)
        blind = ["Validation study: it judges new models, so write its units yourself."] if case["blind"] else []
        unseen = [f"The model does not assess: {', '.join(case['not_assessed'])}."] if case["not_assessed"] else []
        self.about.setText("\n".join([case["name"], *blind, *case["notices"], *unseen]))
        self._show_units()
        text = session.unit["text"] if session.unit else ""
        if self.text.property("text") != text:
            self.text.setText(text)
        draw = [f"Tick 'Click the image', then click two corners of the {session.unboxed}."] if session.unboxed else []
        self.warnings.setText("\n".join(session.warnings.get(str(session.active), []) + draw))
        for part, box in self.reviewed.items():
            box.setChecked(session.edit["reviewed"][part])
        self.buttons["Regenerate"].setEnabled(not case["blind"])
        self.buttons["Send to PACS"].setEnabled(bool(case["can_send"] and case["label"]))
        for name in ("Load theirs", "Keep mine"):
            self.buttons[name].setVisible(case["stale"])

    def _show_units(self) -> None:
        session, units = self.session, self.session.edit["units"]
        while self.units.property("count") > len(units):
            self.units.takeItem(0)
        for row, unit in enumerate(units):
            if row == self.units.property("count"):
                self.units.addItem("")
            doubt = unit["id"] in session.case["needs_review"] or str(unit["id"]) in session.warnings
            swatch = self.qt.QPixmap(12, 12)
            swatch.fill(self.qt.QColor(colour_of(unit["id"])))
            self.units.item(row).setIcon(self.qt.QIcon(swatch))
            self.units.item(row).setText(f"{'[check] ' if doubt else ''}{', '.join(unit['regions'])}\n{unit['text']}")
        self.units.setCurrentRow(units.index(session.unit) if session.unit else -1)

    def _poll(self) -> None:
        try:
            status, labels = (self.session.client.call("GET", f"/radcarve/{name}") for name in ("status", "labels"))
        except ServerError as error:
            self.status.setText(str(error))
            return
        training = status["training"]["message"] or status["training"]["obstacle"] or ""
        counts = "{completed} labelled, {skipped} skipped, {remaining} to do".format(**status["studies"])
        self.status.setText("\n".join([counts, "Model {number}: {name} {version}".format(**status["model"]), training]))
        if not self.labels.property("count") or self._finished != [label["study"] for label in labels]:
            self._finished = [label["study"] for label in labels]
            self.labels.blockSignals(True)
            self.labels.clear()
            self.labels.addItems(["Reopen…", *(f"{label['name']} ({label['annotator']})" for label in labels)])
            self.labels.blockSignals(False)

    def _connect(self) -> None:
        if self._study:
            self.session.autosave()
        self.session = Session(Client(*(field.property("text") for field in (self.url, self.name, self.password))))
        self._study, self._completer = "", self.qt.QCompleter(list(self.session.anatomy))
        self._completer.setFilterMode(self.qt.Qt.MatchContains)
        self.region.setCompleter(self._completer)
        self.work.setEnabled(False)
        self.queue.setEnabled(True)
        self._poller.start(_STATUS_MS)
        self._poll()
        self.session.next()

    def _reopen(self, at: int) -> None:
        if at > 0:
            study = self._finished[at - 1]
            self.labels.setCurrentIndex(0)
            self.session.open(study)

    def _active(self) -> tuple[editing.Edit, editing.Anatomy, int]:
        return self.session.edit, self.session.anatomy, self.session.active

    def _change(self, change: Callable[..., editing.Edit], *arguments: object, kind: str = "") -> None:
        session = self.session
        session.change(change(session.edit, session.active, *arguments), kind and f"{kind} {session.active}")

    def _pick(self, row: int) -> None:
        picked, merging, self._merging = self.session.edit["units"][row]["id"], self._merging, False
        if merging:
            self.session.change(editing.merge(*self._active(), picked))
        else:
            self.session.active = picked

    def _start_merge(self) -> None:
        self._merging = self.session.unit is not None and not self._merging
        self.session.message = "Pick the unit to merge into this one." if self._merging else ""

    def _toggle_typed(self) -> None:
        region = " ".join(self.region.property("text").lower().split())
        if region in self.session.anatomy:
            self.session.toggle(region, self.both.isChecked())
            self.qt.QTimer.singleShot(0, self.region.clear)  # After the completer has put its choice back.
        else:
            self.session.message = "Choose a region from the list."

    def _review(self) -> None:
        reviewed = {part: box.isChecked() for part, box in self.reviewed.items()}
        self.session.change({**self.session.edit, "reviewed": reviewed})

    def _box_moved(self, region: str, box: Sequence[float]) -> None:
        """The scene is not redrawn under the drag; the autosave that follows does that."""
        self.session.move_box(region, box)
        self._saver.start(_AUTOSAVE_MS)

    def _clicked(self, x: float, y: float) -> None:
        self._do(lambda: self.session.click(x, y, self.both.isChecked()))

    def _button(self, name: str, action: Callable[[], object], key: str = "") -> Any:
        button = self.buttons[name] = self.qt.QPushButton(name)
        button.clicked.connect(lambda *_: self._do(action))
        if key:
            button.setShortcut(self.qt.QKeySequence(key))
            button.setToolTip(key)
        return button

    def _field(self, hint: str) -> Any:
        field = self.qt.QLineEdit()
        field.setPlaceholderText(hint)
        return field

    def _label(self) -> Any:
        label = self.qt.QLabel()
        label.setTextFormat(self.qt.Qt.PlainText)
        label.setWordWrap(True)
        return label

    def _fill(self, parent: Any, *rows: Sequence[Any]) -> None:
        column = self.qt.QVBoxLayout(parent)
        column.setContentsMargins(0, 0, 0, 0)
        for widgets in rows:
            row = self.qt.QHBoxLayout()
            for widget in widgets:
                row.addWidget(widget)
            column.addLayout(row)
