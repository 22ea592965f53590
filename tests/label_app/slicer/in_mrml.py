"""The module's widgets under PySide6, on a real MRML scene with a rendered slice view. live_check.py runs it."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import vtk
from PIL import Image
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtTest import QTest
from radcarve_slicer.client import Client
from radcarve_slicer.editing import add_lesion, regions_at, set_box, set_text
from radcarve_slicer.panel import SlicerPanel
from radcarve_slicer.saving import Shelf
from radcarve_slicer.session import Session
from radcarve_slicer.widgets import BOUNCE_SECONDS
from trame_slicer.core import SlicerApp
from trame_slicer.views import SliceView
from vtk.util.numpy_support import vtk_to_numpy

URL = os.environ["RADCARVE_URL"]
qt = SimpleNamespace(**{n: getattr(part, n) for part in (QtCore, QtGui, QtWidgets) for n in dir(part) if n[0] == "Q"})
APPLICATION = qt.QApplication([])
WIDTH, HEIGHT = 800, 600


class Desk:
    """One annotator's Slicer."""

    def __init__(self, name, folder):
        self.app = SlicerApp()
        self.view = SliceView(self.app.scene, self.app.app_logic, "Green")
        self.view.interactor().UpdateSize(WIDTH, HEIGHT)
        self.view.set_orientation("Coronal")
        self.panel = SlicerPanel(qt, self.app.scene, self._show, folder)
        self.panel.root.show()
        self.panel.url.setText(URL)
        self.type(self.panel.name, name)
        self.press("Connect")
        assert self.panel.message.text() == ""
        self.session = self.panel.session

    def _show(self, volume):
        self.view.set_background_volume_id(volume.GetID())
        self.view.fit_view_to_content()

    def press(self, name, times=1):
        time.sleep(BOUNCE_SECONDS)
        for _ in range(times):
            QTest.mouseClick(self.panel.buttons[name], qt.Qt.LeftButton)

    def type(self, field, text, enter=False):
        field.selectAll()
        QTest.keyClicks(field, text)
        if enter:
            QTest.keyClick(field, qt.Qt.Key_Return)
            QTest.qWait(10)

    def wait_until(self, state):
        deadline = time.monotonic() + 120
        while state not in self.panel.about.text().splitlines()[0]:
            assert time.monotonic() < deadline, self.panel.about.text()
            QTest.qWait(50)

    def screen(self):
        self.view.render()
        capture = vtk.vtkWindowToImageFilter()
        capture.SetInput(self.view.render_window())
        capture.Update()
        return vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(HEIGHT, WIDTH, -1)[::-1, :, :3]

    def mouse(self, *steps):
        """Each step is an event and a place, from the top left of the view."""
        interactor = self.view.interactor()
        for event, (x, y) in steps:
            interactor.SetEventInformation(round(x), HEIGHT - 1 - round(y))
            interactor.InvokeEvent(f"{event}Event")
            self.view.render()

    def click(self, place):
        self.mouse(("MouseMove", place), ("LeftButtonPress", place), ("LeftButtonRelease", place))

    def image_on_screen(self):
        """From source pixels to the screen's, measured on the rendered view."""
        screen = self.screen().astype(int)
        grey = (np.ptp(screen, axis=2) == 0) & (screen[..., 0] > 8)
        (left, *_, right), (top, *_, bottom) = (np.flatnonzero(grey.sum(axis=axis) > 200) for axis in (0, 1))
        scale = np.array([(right + 1 - left) / 450, (bottom + 1 - top) / 380])
        assert scale[0] == pytest.approx(scale[1], rel=0.01)
        return lambda x, y: np.array([left, top]) + scale * (x, y)


@pytest.fixture
def desk(request, tmp_path):
    desk = Desk(request.node.name[:40], tmp_path)
    yield desk
    desk.panel.close()


def label_of(study):
    return Client(URL, "reader").call("GET", f"/datastore/label?label={study}&tag=final")


def test_draw_drag_regenerate_submit_and_reopen(desk):
    panel, session = desk.panel, desk.session
    study = session.case["study"]
    while session.edit["units"]:
        panel.view.units.setCurrentRow(0)
        desk.press("Delete")
    to_screen = desk.image_on_screen()
    x, y = to_screen(30, 30).astype(int)
    assert desk.screen()[y, x].min() == 255, "the patient's right must be on the left of the screen, head up"

    missed = next(
        region for region, about in session.anatomy.items() if region not in session.edit["boxes"] and not about["side"]
    )
    desk.type(panel.view.region, missed, enter=True)
    assert f"two corners of the {missed}" in panel.view.warnings.text()
    desk.click(to_screen(260, 300))
    desk.click(to_screen(150, 120))
    assert not panel.view.clicking.isChecked()
    assert session.edit["boxes"][missed] == pytest.approx([150, 120, 260, 300], abs=1.5)

    start, end = to_screen(*session.edit["boxes"][missed][2:]), to_screen(300, 270)
    desk.mouse(("MouseMove", start), ("LeftButtonPress", start), ("MouseMove", (start + end) / 2))
    desk.mouse(("MouseMove", end), ("LeftButtonRelease", end))
    desk.press("Regenerate")
    assert "does not answer" not in panel.message.text() and "detected" not in panel.message.text()
    desk.type(panel.view.text, "Left basilar opacity.")
    desk.wait_until("draft")
    assert "no left region" in panel.view.warnings.text()
    Image.fromarray(desk.screen()).save(Path("build/slicer-view.png"))
    panel.root.grab().save("build/slicer-panel.png")

    desk.press("Accept and next", times=2)  # A double click overrules no warning,
    assert session.case["study"] == study and "no left region" in panel.message.text()
    desk.type(panel.view.text, "Nothing of note.")
    desk.press("Accept and next", times=2)  # and accepts one study.
    assert session.case["study"] != study and "1 labelled" in panel.status.text()
    label = label_of(study)
    assert label["units"] == [{"id": 101, "regions": [missed], "text": "Nothing of note."}]
    assert label["boxes"][missed][:2] == pytest.approx([150, 120], abs=1.5)
    assert np.abs(to_screen(*label["boxes"][missed][2:]) - end).max() <= 2

    panel.labels.setCurrentIndex(1)
    assert (session.case["study"], panel.view.text.text()) == (study, "Nothing of note.")
    assert list(panel.scene.rois) == [missed]


def test_click_merge_split_undo_and_skip(desk):
    panel, session = desk.panel, desk.session
    draft = session.edit
    desk.press("New")
    x0, y0, x1, y1 = max(draft["boxes"].values(), key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))
    region = regions_at(draft, (x0 + x1) / 2, (y0 + y1) / 2)[0]
    panel.view.clicking.setChecked(True)
    desk.click(desk.image_on_screen()((x0 + x1) / 2, (y0 + y1) / 2))
    assert session.unit["regions"] == [region]
    desk.press("Merge")
    panel.view.units.setCurrentRow(0)
    assert panel.view.units.count() == len(draft["units"])
    desk.press("Split")
    assert panel.view.units.count() > len(draft["units"])
    desk.press("Undo", times=4)
    assert session.edit == draft

    desk.press("Skip")
    assert "needs a reason" in panel.message.text()
    desk.type(panel.view.reason, "blurred")
    desk.press("Accept and next")
    assert "Press Skip, or clear the reason" in panel.message.text()
    desk.press("Skip")
    assert label_of(draft["study"])["skip_reason"] == "blurred"


def test_a_lesion_is_drawn_moved_and_deleted(desk):
    view, session, to_screen = desk.panel.view, desk.session, desk.image_on_screen()
    lungs = {"right lung": [10, 10, 200, 370], "left lung": [250, 10, 440, 370]}
    session.change({**session.edit, "boxes": lungs})  # Or the next clicks would draw the missing lung.
    desk.type(view.finding, "nodules", enter=True)
    desk.press("Accept and next")
    assert "not in the text yet" in desk.panel.message.text()
    desk.click(to_screen(100, 100))
    desk.click(to_screen(160, 170))
    assert session.unit["text"] == "Right nodules."
    start, end = to_screen(160, 170), to_screen(190, 200)
    desk.mouse(("MouseMove", start), ("LeftButtonPress", start), ("MouseMove", (start + end) / 2))
    desk.mouse(("MouseMove", end), ("LeftButtonRelease", end))
    desk.wait_until("draft")
    (lesion,) = session.client.call("GET", f"/radcarve/studies/{session.case['study']}")["edit"]["lesions"]
    assert (lesion["finding"], lesion["box"]) == ("nodule", pytest.approx([100, 100, 190, 200], abs=2))
    Image.fromarray(desk.screen()).save(Path("build/slicer-lesion.png"))
    desk.press("Delete lesion")
    assert session.edit["lesions"] == [] and 101 not in desk.panel.scene.rois


def test_a_missed_finding_replaces_its_denial_and_the_rest_is_vouched_for(desk):
    panel, view, session, to_screen = desk.panel, desk.panel.view, desk.session, desk.image_on_screen()
    study, lungs = session.case["study"], {"right lung": [10, 10, 200, 370], "left lung": [250, 10, 440, 370]}
    denial = {"id": 1, "regions": list(lungs), "text": "No pneumothorax or edema."}
    session.change({**session.edit, "boxes": lungs, "units": [denial]})
    desk.type(view.finding, "small left pneumot")
    assert "Small left pneumothorax. in place of No pneumothorax or edema." in panel.view.matches.text()
    desk.press("Accept and next")
    assert "not added yet" in panel.message.text()
    QTest.keyClick(view.finding, qt.Qt.Key_Return)
    desk.click(to_screen(300, 20))
    desk.click(to_screen(400, 90))
    desk.type(view.text, "Small left pneumothorax. Pulmonary edema on the left.")
    desk.wait_until("draft")
    assert view.unknown.text().startswith("Left unknown: ") and "pneumothorax" not in view.unknown.toolTip()
    assert panel.buttons["Replace the denial"].isVisible()
    view.reviewed["rest"].click()
    desk.press("Accept and next")
    assert "“No edema.” contradicts" in panel.message.text()
    panel.root.grab().save("build/slicer-finding.png")
    desk.press("Accept and next")
    label = label_of(study)
    assert [unit["text"] for unit in label["units"]] == ["Small left pneumothorax. Pulmonary edema on the left."]
    assert label["reviewed"]["rest"] and label["lesions"][0]["box"] == pytest.approx([300, 20, 400, 90], abs=1.5)


def test_slicers_own_delete_roi_deletes_a_lesion_and_breaks_nothing(desk):
    panel, session, scene = desk.panel, desk.session, desk.app.scene
    session.change(add_lesion(session.edit, "nodule", [100, 100, 160, 170], session.case))
    desk.type(panel.view.text, "Mine.")
    units, region = session.edit["units"], session.unit["regions"][0]
    for of in (101, region):
        scene.RemoveNode(panel.scene.rois[of])
        QTest.qWait(200)
    assert (session.edit["lesions"], session.edit["units"]) == ([], units)
    assert panel.scene.rois[region].GetScene() and "keeps its box" in panel.message.text()
    desk.press("Undo")
    assert panel.scene.rois[101].GetScene()
    for node in (panel.scene.volume, *panel.scene.rois.values()):  # As closing the scene does.
        scene.RemoveNode(node)
    desk.type(panel.view.text, "Still mine.")
    assert len(session.edit["lesions"]) == 1 and panel.scene.rois[101].GetScene()


def test_nothing_changes_out_of_sight_or_under_another_name(desk):
    panel = desk.panel
    panel.view.clicking.setChecked(True)
    assert panel.leave() == "" and not panel.view.clicking.isChecked() and not panel.name.isVisible()
    desk.press("Log out")
    assert panel.name.isVisible() and not panel.name.text() and not panel.view.root.isVisible()
    desk.type(panel.name, "next reader")
    desk.press("Connect")
    assert "You are next reader." in panel.about.text() and panel.view.root.isVisible()


def test_a_conflict_loses_neither_edit(desk, tmp_path):
    other = Session(Client(URL, "other"), Shelf(tmp_path / "other"))
    other.open(study := desk.session.case["study"])
    other.change(set_text(other.edit, other.active, "Theirs."))
    other.change(set_box(other.edit, "spine", [200, 10, 250, 370], other.case))
    other.saving.submit(None)
    desk.type(desk.panel.view.text, "Mine.")
    desk.wait_until("in conflict")
    assert "two versions" in desk.panel.leave() and not desk.panel.view.root.isVisible()
    assert "theirs box spine" in desk.panel.scene.rois
    desk.panel.root.grab().save("build/slicer-conflict.png")
    desk.press("Keep what is ticked")
    desk.press("Accept and next")
    if desk.session.case["study"] == study:
        desk.press("Accept and next")
    assert label_of(study)["revision"] == 2
    assert {"Mine.", "Theirs."} <= {unit["text"] for unit in label_of(study)["units"]}


def test_an_edit_that_the_server_lacks_outlasts_slicer(desk, tmp_path):
    desk.session.client.url = os.environ["RADCARVE_SILENT_URL"]
    desk.type(desk.panel.view.text, "Mine.")
    assert "kept on this computer" in desk.panel.leave()
    desk.panel.close()
    again = Desk(desk.panel.name.text(), tmp_path)
    assert (again.panel.view.text.text(), again.session.state, again.panel.leave()) == ("Mine.", "draft", "")
    again.panel.close()


def test_the_queue_goes_by_the_annotators_choice(desk):
    desk.panel.strategy.setCurrentText("Next study: Any study that nobody has")
    assert desk.session.queue == ("random", None)
    desk.panel.strategy.setCurrentText("Next study: hunt for edema (25 to find)")
    assert "25 more to find" in desk.panel.progress.text()
    study = desk.session.case["study"]
    desk.type(desk.panel.view.reason, "blurred")
    desk.press("Skip")
    assert (desk.session.queue[1], desk.panel.message.text()) == ("edema", "") and desk.session.case["study"] != study
    desk.panel.root.grab().save("build/slicer-queue.png")
