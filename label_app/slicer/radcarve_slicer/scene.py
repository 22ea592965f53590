"""A study in the MRML scene: the radiograph as a coronal volume, and each box as an ROI markup."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Union

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

_HEIGHT = 400.0
"""The image's height in the scene, in millimetres. The true size is not known, so lengths there mean nothing."""
_DEPTH = 20.0
COLOURS = ("#56b4e9", "#5fd6a4", "#f08fc0", "#b79cff", "#86d15a", "#4fdde0", "#ff8f80", "#9db4ff")
_LESION = "#ffe14d"
Key = Union[str, int]  # noqa: UP007 (Slicer 5.8 has Python 3.9)
"""A region, or a lesion's id; in a conflict, the name of one version of either."""
Shape = tuple[str, list[float], str, bool]
"""A box's name, corners and colour, and whether it is picked."""


def colour_of(unit_id: int) -> str:
    return COLOURS[(unit_id - 1) % len(COLOURS)]


class StudyScene:
    """The image's top left corner is the origin. Columns run to the patient's left (−R), and rows to the feet (−S)."""

    def __init__(
        self, scene: Any, on_box: Callable[[Key, Sequence[float]], None], on_click: Callable[[float, float], None]
    ) -> None:
        self.scene, self._on_box, self._on_click = scene, on_box, on_click
        self.volume: Any = None
        self.pointer: Any = None
        self.rois: dict[Key, Any] = {}
        self._scale = (1.0, 1.0)
        self._drawn: dict[Key, list[float]] = {}
        self._drawing = False

    def load(self, pixels: np.ndarray, case: dict[str, Any]) -> None:
        self.clear()
        (rows, columns), spacing = pixels.shape, _HEIGHT / len(pixels)
        self._scale = (spacing * columns / case["columns"], spacing * rows / case["rows"])
        image = vtk.vtkImageData()
        image.SetDimensions(columns, rows, 1)
        image.GetPointData().SetScalars(numpy_to_vtk(pixels.ravel(), deep=True))
        self.volume = self._add("vtkMRMLScalarVolumeNode", "RadCarve radiograph")
        self.volume.SetIJKToRASDirections(-1, 0, 0, 0, 0, -1, 0, -1, 0)
        self.volume.SetSpacing(spacing, spacing, _DEPTH)
        self.volume.SetOrigin(-spacing / 2, 0, -spacing / 2)
        self.volume.SetAndObserveImageData(image)
        self.volume.CreateDefaultDisplayNodes()
        self.volume.GetDisplayNode().AutoWindowLevelOff()
        self.volume.GetDisplayNode().SetWindowLevelMinMax(0, 4095)
        self.pointer = self._add("vtkMRMLMarkupsFiducialNode", "RadCarve pointer")
        self.pointer.CreateDefaultDisplayNodes()
        self.pointer.GetDisplayNode().SetPointLabelsVisibility(False)
        self.pointer.AddObserver(self.pointer.PointPositionDefinedEvent, self._placed)

    @property
    def is_loaded(self) -> bool:
        """False once the annotator has closed the scene, or deleted the image from it."""
        return all(node is not None and node.GetScene() for node in (self.volume, self.pointer))

    def deleted(self) -> list[Key]:
        """The boxes on show that the annotator has deleted from the scene since they were last drawn."""
        return [of for of, roi in self.rois.items() if not roi.GetScene()] if self.is_loaded else []

    def show(self, edit: dict[str, Any], active: int, picked: int) -> None:
        """The picked lesion has handles, or else the active unit's boxes. Other units' are faint."""
        shapes: dict[Key, Shape] = {}
        for lesion in edit["lesions"]:
            name = lesion["finding"] + ("" if lesion["accepted"] else "?")
            shapes[lesion["id"]] = (name, lesion["box"], _LESION, lesion["id"] == picked)
        for unit in sorted(edit["units"], key=lambda unit: unit["id"] == active):
            has_handles = unit["id"] == active and picked not in shapes
            for region in edit["boxes"].keys() & unit["regions"]:
                shapes[region] = (region, edit["boxes"][region], colour_of(unit["id"]), has_handles)
        self._draw_all(shapes, movable=True)

    def show_versions(self, differences: list[dict[str, Any]]) -> None:
        """Both versions of each box in which two labels differ."""
        shapes: dict[Key, Shape] = {
            f"{side} {each['key']}": (f"{word}: {each['title']}", box, colour, True)
            for each in differences
            for side, word, colour in (("mine", "Yours", COLOURS[0]), ("theirs", "Other", COLOURS[2]))
            if (box := each["boxes"][side])
        }
        self._draw_all(shapes, movable=False)

    def take_clicks(self, on: bool) -> None:
        """While on, a click in a view goes to `on_click`."""
        selection = self.scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
        interaction = self.scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
        if on:
            selection.SetReferenceActivePlaceNodeClassName(self.pointer.GetClassName())
            selection.SetActivePlaceNodeID(self.pointer.GetID())
        interaction.SetPlaceModePersistence(on)
        interaction.SetCurrentInteractionMode(interaction.Place if on else interaction.ViewTransform)

    def to_ras(self, x: float, y: float) -> tuple[float, float, float]:
        return -x * self._scale[0], 0.0, -y * self._scale[1]

    def to_source(self, right: float, superior: float) -> tuple[float, float]:
        return -right / self._scale[0], -superior / self._scale[1]

    def clear(self) -> None:
        nodes = (self.volume, self.pointer, *self.rois.values())
        self.volume, self.pointer, self.rois, self._drawn = None, None, {}, {}
        for node in nodes:
            if node is not None and node.GetScene():
                self.scene.RemoveNode(node)

    def _add(self, kind: str, name: str) -> Any:
        node = self.scene.AddNewNodeByClass(kind, name)
        node.SetSaveWithScene(False)
        return node

    def _draw_all(self, shapes: dict[Key, Shape], movable: bool) -> None:
        self._drawing = True
        try:
            for of in [of for of, roi in self.rois.items() if of not in shapes or not roi.GetScene()]:
                if (roi := self.rois.pop(of)).GetScene():
                    self.scene.RemoveNode(roi)
            for of, shape in shapes.items():
                self._draw(of, *shape, movable)
        finally:
            self._drawing = False

    def _draw(self, of: Key, name: str, box: list[float], hue: str, active: bool, movable: bool) -> None:
        if of not in self.rois:
            self.rois[of] = self._add("vtkMRMLMarkupsROINode", name)
            self.rois[of].CreateDefaultDisplayNodes()
            self.rois[of].AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: self._moved(of))
            self._drawn.pop(of, None)
        roi, (x0, y0, x1, y1) = self.rois[of], box
        if of not in self._drawn or not np.allclose(self._drawn[of], box, atol=0.06, rtol=0):
            roi.SetCenter(self.to_ras((x0 + x1) / 2, (y0 + y1) / 2))
            roi.SetSize((x1 - x0) * self._scale[0], _DEPTH, (y1 - y0) * self._scale[1])
            self._drawn[of] = box
        roi.SetName(name)
        roi.SetLocked(not (active and movable))
        roi.SetNthControlPointVisibility(0, active and movable)
        display, colour = roi.GetDisplayNode(), [byte / 255 for byte in bytes.fromhex(hue[1:])]
        display.SetColor(colour)
        display.SetSelectedColor(colour)
        display.SetOpacity(1.0 if active else 0.3 if isinstance(of, str) else 0.7)
        display.SetFillVisibility(False)
        display.SetPropertiesLabelVisibility(active)
        display.SetHandlesInteractive(active and movable)
        display.SetRotationHandleVisibility(False)
        display.SetInteractionHandleScale(1.5)

    def _moved(self, of: Key) -> None:
        if self._drawing or of not in self.rois or not self.rois[of].GetScene():
            return
        bounds = [0.0] * 6
        self.rois[of].GetRASBounds(bounds)
        box = [*self.to_source(bounds[1], bounds[5]), *self.to_source(bounds[0], bounds[4])]
        if not np.allclose(box, self._drawn[of], atol=0.06, rtol=0):
            self._drawn[of] = box
            self._on_box(of, box)

    def _placed(self, pointer: Any, _: object) -> None:
        points = range(pointer.GetNumberOfControlPoints())
        placed = [at for at in points if pointer.GetNthControlPointPositionStatus(at) == pointer.PositionDefined]
        right, _, superior = pointer.GetNthControlPointPositionWorld(placed[-1])
        # Not removed: Slicer is still placing it.
        pointer.SetNthControlPointVisibility(placed[-1], False)
        self._on_click(*self.to_source(right, superior))
