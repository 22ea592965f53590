"""The module's panel: the connection, the queue, and the timers that save and poll."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from . import editing
from .client import Client, ServerError
from .comparison import ComparisonView
from .saving import Shelf
from .scene import StudyScene
from .session import Session
from .study_view import StudyView
from .widgets import Widgets

_AUTOSAVE_MS, _STATUS_MS = 500, 5000
_RETRY_MS = 20_000
"""Slicer stands still while it waits for an answer, so a server that gave none is left alone for longer."""
_STATES = {
    "untouched": "not changed",
    "kept": "kept on this computer",
    "unsaved": "NOT SAVED",
    "draft": "draft saved, not submitted",
    "submitted": "submitted",
    "conflict": "in conflict",
}


class SlicerPanel:
    def __init__(self, qt: Any, scene: Any, on_load: Callable[[Any], None], folder: Path) -> None:
        """`qt` holds Qt's classes, `on_load` is to show a volume in the coronal view, and `folder` is the module's."""
        self.qt, self._on_load, self.folder = qt, on_load, folder
        self.scene = StudyScene(scene, self._box_moved, self._clicked)
        self.session: Session
        self._study, self._listed, self._showing, self._undelivered = "", "", False, list[str]()
        self._choices: list[tuple[str, Callable[[], None]]] = []
        make = self._make = Widgets(qt, self._do)
        self.buttons, self.view = make.buttons, StudyView(make)
        self.comparison = ComparisonView(make, lambda choices: self.session.combine(choices), self._stop_comparing)
        self.about, self.message, self.status = make.label(), make.label(), make.label()
        self.url, self.name = make.field("Server"), make.field("Your name")
        self.password = make.field("Password, if it has users")
        self.authority = make.field("Certificate authority (a PEM file), if your hospital has its own")
        self.password.setEchoMode(qt.QLineEdit.Password)
        self._settings = qt.QSettings(str(folder / "settings.ini"), qt.QSettings.IniFormat)
        self._remembered = {"url": self.url, "name": self.name, "authority": self.authority}
        for key, field in self._remembered.items():
            field.setText(self._settings.value(key, "http://127.0.0.1:8000" if key == "url" else ""))
        self.labels = qt.QComboBox()
        self.labels.currentIndexChanged.connect(lambda at: self._do(lambda: self._reopen(at)))
        self.view.clicking.toggled.connect(self.scene.take_clicks)
        self.strategy, self.progress = qt.QComboBox(), make.label()
        self.strategy.currentIndexChanged.connect(self._choose_queue)
        self.queue = make.rows(
            [self.strategy],
            [self.progress],
            [make.button("Next study", lambda: self.session.next()), self.labels],
            [
                make.button("Train", lambda: self._train("POST")),
                make.button("Cancel training", lambda: self._train("DELETE")),
                make.button("Log out", self._log_out),
            ],
        )
        connect = [self.name, self.password, make.button("Connect", self._connect)]
        self._login = make.rows([self.url], [self.authority], connect)
        parts = (self._login, self.about, self.view.root, self.comparison.root, self.message, self.queue, self.status)
        self.root = make.rows(*([part] for part in parts))
        self._set_connected(False)
        self._saver, self._poller = qt.QTimer(), qt.QTimer()
        self._saver.setSingleShot(True)
        self._saver.timeout.connect(lambda: self._do(self.session.flush, by_user=False))
        self._poller.timeout.connect(self._poll)
        # The save that this starts first follows any deletion.
        self._watching = scene.AddObserver(
            scene.NodeRemovedEvent, lambda *_: self.scene.deleted() and self._saver.start(0)
        )

    def leave(self) -> str:
        """Save now. Returns what to warn the annotator of, if the server is left without their work."""
        if not self._connected:
            return ""
        self._do(self.session.flush, by_user=False)
        self.view.clicking.setChecked(False)  # With the panel out of sight, a click must change nothing.
        return {
            "kept": "The server does not have your last changes. They are kept on this computer, and will be sent.",
            "unsaved": f"Your last changes are not saved: neither the server nor {self.folder} would take them.",
            "conflict": "This study has two versions. Both are kept until you combine them.",
        }.get(self.session.state, "")

    def close(self) -> None:
        self.scene.scene.RemoveObserver(self._watching)
        self._disconnect()

    def _do(self, action: Callable[[], object], by_user: bool = True) -> None:
        """Every signal comes through here, so that a refusal is shown and the widgets follow the session."""
        if self._showing:
            return
        if self._connected:
            self.session.message = "" if by_user else self.session.message
            self._follow_deletions()
        try:
            action()
            message = self.session.message if self._connected else ""
        except ServerError as error:
            message = str(error)
        self._showing = True
        try:
            if self._connected and self.session.case:
                message = message or self.session.saving.problem
                self._save_soon()
                self._show()
        except ServerError as error:
            message = f"The image did not load. {error} Press Next study to try again."
        finally:
            self._showing = False
        self.message.setText(message)

    def _follow_deletions(self) -> None:
        """Slicer's own "Delete ROI" deletes a lesion. A region keeps its box, which is drawn again."""
        for of in self.scene.deleted():
            if isinstance(of, int):
                self.session.change(editing.remove_lesion(self.session.edit, of))
            else:
                self.session.message = "A region keeps its box. To take it off a card, click it or type its name."

    def _save_soon(self) -> None:
        saving = self.session.saving
        if saving.is_due and not (saving.problem and self._saver.isActive()):
            self._saver.start(_RETRY_MS if saving.problem else _AUTOSAVE_MS)

    def _show(self) -> None:
        session, case, view = self.session, self.session.case, self.view
        self._show_about()
        if case["study"] != self._study or not self.scene.is_loaded:
            view.root.setEnabled(False)  # Until its own image is up, a study cannot be accepted.
            view.clicking.setChecked(False)
            self.scene.load(session.client.pixels(case["study"]), case)
            self._on_load(self.scene.volume)
            self._study, view.merging = case["study"], False
            view.reason.clear()
            view.finding.clear()
            self._poll()
        view.root.setEnabled(True)
        view.root.setVisible(not session.saving.comparison)
        self.comparison.show(session.saving.comparison, session.state == "conflict")
        if session.saving.comparison:
            self.scene.show_versions(session.saving.comparison["differences"])
        else:
            self.scene.show(session.edit, session.active, session.picked)
        view.show()

    def _show_about(self) -> None:
        case = self.session.case
        label = case["label"]
        lines = [
            f"{case['name']}: {_STATES[self.session.state]}. You are {case['annotator']}.",
            label and f"{'Skipped' if label['skip_reason'] else 'Submitted'} by {label['annotator']}.",
            case["company"],
            case["blind"] and "Validation study: it judges new models, so write its report yourself.",
            *case["notices"],
        ]
        self.about.setText("\n".join(line for line in lines if line))

    def _poll(self) -> None:
        session = self.session
        try:
            routes = (f"status?study={self._study}", "unsubmitted", "labels")
            status, drafts, labels = (session.client.call("GET", f"/radcarve/{route}") for route in routes)
            if self._listed != status["changed"]["labels"]:
                self._list_queues()
                self._listed = status["changed"]["labels"]
        except ServerError as error:
            self.status.setText(str(error))
            self._poller.start(_RETRY_MS)
            return
        self._poller.start(_STATUS_MS)
        training = status["training"]
        running = training["state"] == "running"
        lines = [
            status["summary"],
            "Model {number}: {name} {version}".format(**status["model"]),
            training["message"],
            not running and training["obstacle"],
            *self._undelivered,
        ]
        self.status.setText("\n".join(line for line in lines if line))
        self.buttons["Train"].setEnabled(not running and not training["obstacle"])
        self.buttons["Cancel training"].setEnabled(running)
        if session.case:
            session.case["company"] = status["company"].get(session.case["study"], "")
            self._show_about()
        self._list(drafts, labels)

    def _list_queues(self) -> None:
        self._queues = self.session.client.call("GET", "/radcarve/queues")
        keys = [(each["strategy"], each["finding"]) for each in self._queues]
        at = keys.index(self.session.queue) if self.session.queue in keys else 0
        self._make.set_options(self.strategy, [f"Next study: {each['title']}" for each in self._queues], at)
        self._choose_queue(at)

    def _choose_queue(self, at: int) -> None:
        self.session.queue = (self._queues[at]["strategy"], self._queues[at]["finding"])
        self.progress.setText(self._queues[at]["progress"])

    def _list(self, drafts: list[dict[str, Any]], labels: list[dict[str, Any]]) -> None:
        """All that can be reopened."""
        session, before = self.session, [name for name, _ in self._choices]
        self._choices = [
            *(
                (f"Compare with my version of {e['time'][:16]} UTC", partial(session.compare, e["edit"]))
                for e in session.case.get("aside", ())
            ),
            *((f"{each['name']} (not submitted)", partial(session.open, each["study"])) for each in drafts),
            *((f"{each['name']} ({each['annotator']})", partial(session.open, each["study"])) for each in labels),
        ]
        names = [name for name, _ in self._choices]
        if not self.labels.property("count") or names != before:
            self._make.set_options(self.labels, ["Reopen…", *names])

    def _set_connected(self, connected: bool) -> None:
        """The name can be changed only while nobody is connected, so it is always the one that labels get."""
        self._connected = connected
        self._login.setVisible(not connected)
        self.view.root.setVisible(False)
        self.comparison.root.setVisible(False)
        for part in (self.about, self.queue, self.status):
            part.setVisible(connected)

    def _log_out(self) -> None:
        if (warning := self.leave()) and self.session.state == "unsaved":
            raise ServerError(warning)
        self._disconnect()
        self.name.clear()
        self.password.clear()
        self._settings.setValue("name", "")
        if warning:
            raise ServerError(warning)

    def _disconnect(self) -> None:
        self._saver.stop()
        self._poller.stop()
        self.scene.clear()
        self._set_connected(False)

    def _connect(self) -> None:
        fields = (self.url, self.name, self.password, self.authority)
        client = Client(*(field.property("text") for field in fields))
        # A shelf for each server, so that no edit is sent to another.
        session = Session(client, Shelf(self.folder / "kept" / quote(client.url, safe="")))
        for key, field in self._remembered.items():
            self._settings.setValue(key, field.property("text"))
        self.session = self.view.session = session
        self._study, self._listed, self._undelivered = "", "", session.deliver()
        self.about.clear()
        self._set_connected(True)
        self._poll()
        session.next()

    def _reopen(self, at: int) -> None:
        if at > 0:
            self.labels.setCurrentIndex(0)
            self._choices[at - 1][1]()

    def _train(self, method: str) -> None:
        self.session.client.call(method, "/train/", {})
        self._poll()

    def _stop_comparing(self) -> None:
        self.session.saving.comparison = None

    def _box_moved(self, of: str | int, box: Sequence[float]) -> None:
        """The scene is not redrawn under the drag; the autosave that follows does that."""
        self.session.move_box(of, box)
        self._show_about()
        self._save_soon()

    def _clicked(self, x: float, y: float) -> None:
        self._do(lambda: self.session.click(x, y, self.view.both.isChecked()))
