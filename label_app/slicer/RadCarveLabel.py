"""The 3D Slicer module. Add this folder to Slicer's additional module paths."""

from pathlib import Path
from typing import Any

import qt
import slicer
from radcarve_slicer.panel import SlicerPanel
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget


class RadCarveLabel(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "RadCarve Label"
        parent.categories = ["Active Learning"]
        parent.dependencies = ["Markups"]
        parent.helpText = "Correct the region sets and sentences that a `radcarve label` server drafts."


class RadCarveLabelWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        folder = Path(slicer.app.slicerUserSettingsFilePath).parent / "RadCarveLabel"
        self.panel = SlicerPanel(qt, slicer.mrmlScene, self._show, folder)
        self.layout.addWidget(self.panel.root)

    def exit(self) -> None:
        if warning := self.panel.leave():
            slicer.util.warningDisplay(warning)

    def cleanup(self) -> None:
        self.exit()
        self.panel.close()

    def _show(self, volume: Any) -> None:
        layouts = slicer.app.layoutManager()
        layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpGreenSliceView)
        layouts.sliceWidget("Green").mrmlSliceNode().SetOrientationToCoronal()
        slicer.util.setSliceViewerLayers(background=volume, fit=True)
