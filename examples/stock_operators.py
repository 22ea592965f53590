"""RadCarve between the MONAI Deploy App SDK's own operators.

    python examples/stock_operators.py -i IN -o OUT [-m MODEL]

The SDK loads a folder and selects its radiographs. Each report is then written twice: by RadCarve's writer into OUT,
with its boxes, and by the SDK's text writer into OUT/text.
"""

import json
import sys
from pathlib import Path

# First, since it imports torch before holoscan.
import radcarve_ops as ops

# isort: split
from monai.deploy.conditions import CountCondition
from monai.deploy.core import Application, parse_args
from monai.deploy.operators import (
    DICOMDataLoaderOperator,
    DICOMSeriesSelectorOperator,
    DICOMTextSRWriterOperator,
    ModelInfo,
)

import radcarve

RULES = {"selections": [{"name": "Radiographs", "conditions": {"Modality": "^(CR|DX)$"}}]}
SERIES = "study_selected_series_list"


class StockOperatorsApp(Application):
    def __init__(self, input_folder: Path, output_folder: Path, model: radcarve.Model) -> None:
        super().__init__()
        self.input_folder, self.output_folder, self.model = input_folder, output_folder, model

    def compose(self) -> None:
        once = CountCondition(self, 1)
        studies = DICOMDataLoaderOperator(self, once, input_folder=self.input_folder, must_load=False, name="studies")
        selector = DICOMSeriesSelectorOperator(self, rules=json.dumps(RULES), all_matched=True, name="selector")
        loader = ops.DICOMLoaderOperator(self, model=self.model)
        detector = ops.AnatomyDetectorOperator(self)
        planner = ops.RegionSetPlannerOperator(self)
        generator = ops.UnitGeneratorOperator(self)
        self.writer = ops.DICOMSRWriterOperator(self, output_folder=self.output_folder, formats="sr,json")
        about = ModelInfo(creator="RadCarve", name=self.model.info.name, version=self.model.info.version)
        text_writer = DICOMTextSRWriterOperator(
            self, output_folder=self.output_folder / "text", model_info=about, name="text_writer"
        )

        self.add_flow(studies, selector, {("dicom_study_list", "dicom_study_list")})
        self.add_flow(selector, loader, {(SERIES, SERIES)})
        self.add_flow(loader, detector, {("image", "image")})
        self.add_flow(detector, planner, {("anatomy", "anatomy")})
        self.add_flow(planner, generator, {("plan", "plan")})
        self.add_flow(generator, self.writer, {("report", "report")})
        # The series come from the generator, and not from the selector, so that each text goes to its own patient.
        self.add_flow(generator, text_writer, {("text", "text"), (SERIES, SERIES)})


if __name__ == "__main__":
    args = parse_args(sys.argv)
    app = StockOperatorsApp(args.input or Path("input"), args.output or Path("output"), radcarve.load(args.model))
    app.run()
    summary = app.writer.close()
    print(summary)
    sys.exit(summary.exit_code)
