"""The three operators that run the model."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from holoscan.core import ConditionType, Fragment, Operator, OperatorSpec

from radcarve import stages
from radcarve.anatomy.regions import REGIONS, Box, RegionSet, check_region
from radcarve.api.model import Model
from radcarve.api.report import Report
from radcarve.errors import ModelError
from radcarve.findings.sources import Given
from radcarve.imaging import sources
from radcarve.imaging.radiograph import Radiograph
from radcarve_ops import stock
from radcarve_ops.base import SERIES_PORT, RadCarveOperator, When, advance, carried, unusable
from radcarve_ops.records import DetectedAnatomy, DraftedReport, LoadedImage, RegionSetPlan


class _ModelOperator(RadCarveOperator):
    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Take one image through this operator's stage, and pass it on."""
        op_output.emit(self._process(self._receive(op_input)), *self.outputs)

    def _process(self, record: LoadedImage) -> Any:
        model = self._model_for(record)
        if record.model and (record.model.info, record.model.site) != (model.info, model.site):
            # One network's features mean nothing to another, and the report could name only one of them.
            raise ModelError(
                f"{self.name} has another model or site than the operator before it; give them all the same one"
            )
        kind = next(iter(self.outputs.values()))
        return advance(replace(record, model=model), kind, lambda each: self._stage(model, each))

    def _stage(self, model: Model, record: Any) -> LoadedImage:
        raise NotImplementedError


class AnatomyDetectorOperator(_ModelOperator):
    """Checks that the pixels are an upright frontal chest, and finds a box for each of the 29 regions.

    Input:
        image: A `LoadedImage`.

    Output:
        anatomy: A `DetectedAnatomy`.
    """

    inputs = {"image": LoadedImage}
    outputs = {"anatomy": DetectedAnatomy}

    def _stage(self, model: Model, record: LoadedImage) -> DetectedAnatomy:
        radiograph = _radiograph(record)
        if record.findings is None and isinstance(model.source, Given):  # The next operator may yet give them.
            return DetectedAnatomy(**_with_anatomy(record, stages.detect(model.network, radiograph)))
        return DetectedAnatomy(**_with_anatomy(record, model.detect(radiograph, record._findings(model, radiograph))))


class RegionSetPlannerOperator(_ModelOperator):
    """Chooses the report's units, and the regions that each is about.

    Input:
        anatomy: A `DetectedAnatomy`.

    Output:
        plan: A `RegionSetPlan`.
    """

    inputs = {"anatomy": DetectedAnatomy}
    outputs = {"plan": RegionSetPlan}

    def _stage(self, model: Model, record: DetectedAnatomy) -> RegionSetPlan:
        planned = stages.plan(model.network, _detected(model, record))
        return RegionSetPlan(**_with_anatomy(record, planned.detected), sets=_sets(planned), _planned=planned)


class UnitGeneratorOperator(_ModelOperator):
    """Writes each unit's text from its regions, and assembles the report under the safety rules.

    Input:
        plan: A `RegionSetPlan`.

    Outputs, of which any may go unconnected:
        report: A `DraftedReport`, for every image.
        text: For the stock `DICOMTextSRWriterOperator`, and only for an image that is reported: the whole report as a
            string in Latin-1, with its warnings and what was not assessed.
        study_selected_series_list: With each text, its own image's series, from which that writer copies the patient
            and the study. When this port is connected, an image that is not DICOM gets no text.
    """

    inputs = {"plan": RegionSetPlan}
    outputs = {"report": DraftedReport, "text": str, SERIES_PORT: list}

    def __init__(self, fragment: Fragment, *args: Any, **kwargs: Any) -> None:
        self._receivers: list[tuple[Operator, str]] = []
        self._connected: set[str] = set()
        super().__init__(fragment, When(fragment, self._has_room), *args, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        """Declare the ports. The executor's own wait for room downstream would need every output connected."""
        spec.input("plan")
        for port in self.outputs:
            spec.output(port).condition(ConditionType.NONE)

    def initialize(self) -> None:
        """Find out which outputs are connected, and to what."""
        graph = self.fragment.graph
        for after in graph.get_next_nodes(self):
            for port, theirs in graph.get_port_map(self, after).items():
                self._connected.add(port)
                self._receivers += [(after, name) for name in theirs]

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Write one image's report."""
        drafted = self._process(self._receive(op_input))
        messages = {"report": drafted}
        if drafted.report and "text" in self._connected:
            messages["text"] = stock.text(drafted.report)
        if drafted.report and SERIES_PORT in self._connected:
            series = stock.series_list(drafted.radiograph)
            messages = messages | {SERIES_PORT: series} if series else {"report": drafted}
        for port in messages.keys() & self._connected:
            op_output.emit(messages[port], port)

    def _has_room(self) -> bool:
        receivers = (after.receiver(port) for after, port in self._receivers)
        return all(each is None or each.size + each.back_size < each.capacity for each in receivers)

    def _stage(self, model: Model, record: RegionSetPlan) -> DraftedReport:
        planned, detected = record._planned, _detected(model, record)
        if planned is None or planned.detected is not detected:
            planned = stages.plan(model.network, detected)
        sets = tuple(map(_region_set, record.sets))
        changed = sets != _sets(planned)
        stored = stages.generate(model.network, planned, model.info, model.warnings, sets if changed else None)
        report = Report.of(stored, sources.capture(detected.radiograph))
        key, findings = record._outcome.key, detected.findings
        is_keyed = (key and key.findings) == (findings and findings.digest)
        if is_keyed and not (changed or detected.given or detected.without):
            record = replace(record, _outcome=replace(record._outcome, report=report))
        return DraftedReport(**carried(record), report=report)


def _with_anatomy(record: LoadedImage, detected: stages.Detected) -> dict[str, Any]:
    return carried(record) | {
        "findings": detected.findings,
        "boxes": {name: region.box for name, region in detected.regions.items()},
        "scores": {name: region.score for name, region in detected.regions.items()},
        "warnings": detected.warnings,
        "_detected": detected,
    }


def _sets(planned: stages.Planned) -> tuple[RegionSet, ...]:
    return tuple(unit.regions for unit in planned.units)


def _detected(model: Model, record: DetectedAnatomy) -> stages.Detected:
    """The detector's work, done again if an operator has changed the image, the boxes or the findings since."""
    radiograph, before = _radiograph(record), record._detected
    assert before is not None
    boxes = {_region(name): _box(name, box) for name, box in record.boxes.items()}
    moved = {name: box for name, box in boxes.items() if name not in before.regions or before.regions[name].box != box}
    findings = record._findings(model, radiograph)
    same_boxes = not moved and boxes.keys() == before.regions.keys()
    if radiograph is before.radiograph and findings == before.findings and same_boxes:
        return before
    for name, (x0, y0, x1, y1) in moved.items():
        if not (max(x0, 0) < min(x1, radiograph.info.columns) and max(y0, 0) < min(y1, radiograph.info.rows)):
            raise unusable(f"the box of the {name} covers none of the image")
    without = before.without if same_boxes and radiograph is before.radiograph else frozenset(REGIONS) - {*boxes}
    return model.detect(radiograph, findings, boxes={**before.given, **moved}, without=without)


def _radiograph(record: LoadedImage) -> Radiograph:
    radiograph = record.radiograph
    # Boxes are drawn on the source, so they would land in the wrong place.
    if radiograph is None or radiograph.pixels.shape != (radiograph.info.rows, radiograph.info.columns):
        raise unusable("the pixels must keep the source image's size")
    return radiograph


def _region_set(names: Iterable[str]) -> RegionSet:
    return frozenset(map(_region, [names] if isinstance(names, str) else names))


def _region(name: str) -> str:
    try:
        return check_region(str(name))
    except ValueError as error:
        raise unusable(str(error)) from None


def _box(name: str, box: Iterable[float]) -> Box:
    try:
        x0, y0, x1, y1 = map(float, box)
        if math.isfinite(x0 + y0 + x1 + y1):
            return x0, y0, x1, y1
    except (TypeError, ValueError):
        pass
    raise unusable(f"the box of the {name} is not four numbers")
