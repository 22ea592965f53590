"""A study in the MRML scene: the radiograph as a coronal volume, and each box as an ROI markup."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

_HEIGHT = 400.0
"""In the scene's millimetres. The true size is not known, so lengths in the scene mean nothing."""
_DEPTH = 20.0
COLOURS = ("#56b4e9", "#5fd6a4", "#f08fc0", "#b79cff", "#c7e05a", "#4fdde0", "#ff8f80", "#9db4ff")


def colour_of(unit_id: int) -> str:
    return COLOURS[(unit_id - 1) % len(COLOURS)]


class StudyScene:
    """The image's top left corner is the origin. Columns run to the patient's left (−R), and rows to the feet (−S)."""

    def __init__(
        self, scene: Any, on_box: Callable[[str, Sequence[float]], None], on_click: Callable[[float, float], None]
    ) -> None:
        self.scene, self._on_box, self._on_click = scene, on_box, on_click
        self.volume: Any = None
        self.pointer: Any = None
        self.rois: dict[str, Any] = {}
        self._scale = (1.0, 1.0)
        self._drawn: dict[str, list[float]] = {}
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

    def show(self, edit: dict[str, Any], active: int) -> None:
        """The active unit's boxes have handles. Other units' are faint, and the rest are hidden."""
        units = sorted(edit["units"], key=lambda unit: unit["id"] == active)
        owners = {region: unit["id"] for unit in units for region in unit["regions"] if region in edit["boxes"]}
        self._drawing = True
        try:
            for region, roi in self.rois.items():
                roi.GetDisplayNode().SetVisibility(region in owners)
            for region, owner in owners.items():
                self._draw(region, edit["boxes"][region], owner, owner == active)
        finally:
            self._drawing = False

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
        for node in (self.volume, self.pointer, *self.rois.values()):
            if node is not None and node.GetScene():
                self.scene.RemoveNode(node)
        self.volume, self.pointer, self.rois, self._drawn = None, None, {}, {}

    def _add(self, kind: str, name: str) -> Any:
        node = self.scene.AddNewNodeByClass(kind, name)
        node.SetSaveWithScene(False)
        return node

    def _draw(self, region: str, box: list[float], owner: int, active: bool) -> None:
        if region not in self.rois or not self.rois[region].GetScene():
            self.rois[region] = self._add("vtkMRMLMarkupsROINode", region)
            self.rois[region].CreateDefaultDisplayNodes()
            self.rois[region].AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: self._moved(region))
            self._drawn.pop(region, None)
        roi, (x0, y0, x1, y1) = self.rois[region], box
        if region not in self._drawn or not np.allclose(self._drawn[region], box, atol=0.06, rtol=0):
            roi.SetCenter(self.to_ras((x0 + x1) / 2, (y0 + y1) / 2))
            roi.SetSize((x1 - x0) * self._scale[0], _DEPTH, (y1 - y0) * self._scale[1])
            self._drawn[region] = box
        roi.SetLocked(not active)
        roi.SetNthControlPointVisibility(0, active)
        display, colour = roi.GetDisplayNode(), [byte / 255 for byte in bytes.fromhex(colour_of(owner)[1:])]
        display.SetVisibility(True)
        display.SetColor(colour)
        display.SetSelectedColor(colour)
        display.SetOpacity(1.0 if active else 0.3)
        display.SetFillVisibility(False)
        display.SetPropertiesLabelVisibility(active)
        display.SetHandlesInteractive(active)
        display.SetRotationHandleVisibility(False)
        display.SetInteractionHandleScale(1.5)

    def _moved(self, region: str) -> None:
        if self._drawing or region not in self._drawn:
            return
        bounds = [0.0] * 6
        self.rois[region].GetRASBounds(bounds)
        box = [*self.to_source(bounds[1], bounds[5]), *self.to_source(bounds[0], bounds[4])]
        if not np.allclose(box, self._drawn[region], atol=0.06, rtol=0):
            self._drawn[region] = box
            self._on_box(region, box)

    def _placed(self, pointer: Any, _: object) -> None:
        points = range(pointer.GetNumberOfControlPoints())
        placed = [at for at in points if pointer.GetNthControlPointPositionStatus(at) == pointer.PositionDefined]
        right, _, superior = pointer.GetNthControlPointPositionWorld(placed[-1])
        # Not removed: Slicer is still placing it.
        pointer.SetNthControlPointVisibility(placed[-1], False)
        self._on_click(*self.to_source(right, superior))
