"""What this version makes of fixed inputs, as hashes. `python -m tests.compatibility.outputs` records them.

The version is part of a result's key. If the output changed under one version, a user would keep stale drafts as
"reported earlier". So that any CPU gives the same hashes, the networks' outputs are scripted, a picture counts by the
words and colours drawn on it, and times, derived ids and the DICOM library's own attributes are left out.
"""

import hashlib
import io
import json
import re
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import ImageDraw
from pydicom import dcmread

from radcarve import __version__, stages
from radcarve.anatomy.regions import INDEX, REGIONS, SIDES
from radcarve.api.outcome import Outcome, Setup
from radcarve.bundle.writer import Writer
from radcarve.errors import InputRejected
from radcarve.export.formats import FILE_NAMES
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration, FindingCalibration
from radcarve.findings.head import FindingHead, FindingHeadConfig
from radcarve.imaging.loader import load
from radcarve.report.frontals import Frontal
from radcarve.report.record import ModelInfo
from radcarve.report.site import Site
from tests.node.peers import make_image, save
from tests.phantoms import SIZE, ellipse
from tests.tiny import tiny_network

RECORDED = Path(__file__).with_suffix(".json")
MODEL = ModelInfo(name="scripted", version="1", sha256="0" * 64)
LUNGS, HEART, LEFT_BASE = ("right lung", "left lung"), ("cardiac silhouette",), ("left lower lung zone",)
ANGLES = tuple(f"{side} costophrenic angle" for side in SIDES)
ZONES = tuple(f"{side} {zone} lung zone" for side in SIDES for zone in ("upper", "mid", "lower"))
SITES = {"opacity": ZONES, "pleural effusion": ANGLES, "cardiomegaly": HEART, "nodule or mass": ZONES}
_RIGHT = {
    "lung": (16, 20, 58, 104),
    "apical zone": (24, 20, 52, 32),
    "upper lung zone": (16, 20, 58, 48),
    "mid lung zone": (16, 48, 58, 76),
    "lower lung zone": (16, 76, 58, 104),
    "hilar structures": (42, 50, 58, 70),
    "costophrenic angle": (16, 88, 32, 104),
    "hemidiaphragm": (16, 94, 58, 108),
}
BOXES = {
    **{f"right {part}": box for part, box in _RIGHT.items()},
    **{f"left {part}": (SIZE - x1, y0, SIZE - x0, y1) for part, (x0, y0, x1, y1) in _RIGHT.items()},
    "cardiac silhouette": (52, 66, 90, 102),
    "spine": (58, 4, 70, 124),
}
NORMAL = (
    (LUNGS, "The lungs are clear. No pneumothorax. No focal consolidation. No pulmonary nodules. It is a sunny day."),
    (HEART, "Heart size is normal."),
    (ANGLES, "No pleural effusion."),
)
UNSAFE = (
    (LUNGS, "The lungs are clear. Compared to the prior study, edema has improved. No pleural effusion."),
    (LEFT_BASE, "There is a left basilar opacity. There is a right basilar opacity. Large 3 cm mass."),
    (HEART, "Stable cardiomegaly. Heart size is normal. Left apical pneumothorax."),
    (ANGLES, "Small right pleural effusion. The lateral view shows XXXX blunting."),
    (ANGLES[:1], "There is a small right pleural effusion."),
    (("spine",), "No acute bony abnormality. Mild scoliosis. No acute cardiopulmonary abnormality."),
)


@dataclass(frozen=True)
class Script:
    """An image, and what the networks make of it."""

    texts: tuple
    logits: dict | None = field(default_factory=dict)
    """For a finding and a site, where the logit is not -9. None is a model with no finding head."""
    header: dict = field(default_factory=dict)
    site: Site = field(default_factory=Site)
    undetected: tuple = ()
    white_lung: bool = False
    rows: int = SIZE
    """With fewer, the bases are cut off."""


ABNORMAL = {("opacity", *LEFT_BASE): 3, ("pleural effusion", ANGLES[0]): 0.2, ("cardiomegaly", *HEART): 2}
OURS = Site(thresholds={"pleural effusion": 0.9}, never_state=["cardiomegaly"], priority=["opacity"], boxes="abnormal")
SCRIPTS = (
    Script(NORMAL),
    Script(UNSAFE, ABNORMAL, {"InstanceNumber": 2}),
    Script(NORMAL, {("nodule or mass", ZONES[0]): 2, ("nodule or mass", ZONES[4]): 3}, {"ViewPosition": "AP"}),
    Script(NORMAL, {(LUNG_ABNORMALITY, ZONES[1]): 4}, undetected=ANGLES[1:]),
    Script(NORMAL, white_lung=True),
    Script(NORMAL, rows=92),
    Script(
        ((LUNGS, "There is opacities in both lower lung zones."),),
        {("opacity", zone): 2 + at for at, zone in enumerate(ZONES)},
    ),
    Script(UNSAFE, ABNORMAL, site=OURS),
    Script(NORMAL, None),
    Script(UNSAFE, None),
)
_VARYING = re.compile(
    r"data:image/[^\"')]+|2\.25\.\d+(?!\d)|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9A-F]{20}\b"
    r"|(?!2020)\b\d{4}-\d\d-\d\dT[\d:.+-]+Z?|(?!2020)\b\d{14}[+-]\d{4}"
)
_NOT_OURS = {"PixelData", "Rows", "Columns", "ContributingEquipmentSequence", "TimezoneOffsetFromUTC"}


def _image(number, script, folder):
    pixels = np.full((SIZE, SIZE), 2400) + 4 * np.arange(SIZE)[:, None] + np.arange(SIZE)
    pixels[ellipse(37, 62, 21, 42) | ellipse(91, 62, 21, 42) * (not script.white_lung)] -= 1600
    pixels[ellipse(71, 84, 19, 18)] = 3400
    uids = {"StudyInstanceUID": f"1.2.3.{max(number, 1)}", "SeriesInstanceUID": f"1.2.4.{number}"}
    uids["SOPInstanceUID"] = f"1.2.5.{number}"
    exam = {"AccessionNumber": "A1", "PatientSex": "F", "PatientAge": "061Y", "SeriesNumber": 1, "InstanceNumber": 1}
    image = make_image(pixels[: script.rows].astype(np.uint16), **uids | exam | script.header)
    return load(save(image, folder / "image.dcm"))


def _draft(network, script, radiograph):
    """The stages as they are, around networks that say what the script does."""
    sites = {} if script.logits is None else SITES | {LUNG_ABNORMALITY: ZONES}
    own = FindingCalibration(threshold=0.4, sure=0.7, ruled_out=0.1, both_sides=1, side_margin=1)
    network.calibration = Calibration(sites=sites, findings=dict.fromkeys(sites, own), existence=())
    network.finding_head = FindingHead(FindingHeadConfig(components=4, maps=True), 64, sites).eval() if sites else None

    def detections(_, inputs, found):
        shown = {region: box for region, box in BOXES.items() if region not in script.undetected}
        boxes = torch.tensor([[shown.get(region, (0, 0, 0, 0)) for region in REGIONS]]).float()
        boxes[..., 1::2] += (SIZE - script.rows) / 2 * boxes.any(dim=2, keepdim=True)  # The square's padding.
        boxes *= network.config.preprocess.size / SIZE
        return replace(found, boxes=boxes, detected=boxes.any(dim=2), scores=boxes.any(dim=2) * 0.75)

    def scores(_, inputs, output):
        logits, maps = output.logits.clamp(max=-9).where(output.logits < -1e3, -9), torch.full_like(output.maps, -20)
        maps[..., 0] = -19  # The peak, where there is no other.
        for (finding, site), logit in script.logits.items():
            column, (x0, y0, x1, y1) = list(sites).index(finding), BOXES[site]
            logits[:, :, INDEX[site], column] = maps[:, :, column, (y0 + y1) // 32 * 8 + (x0 + x1) // 32] = logit
        return replace(output, logits=logits, maps=maps)

    if sites:
        network.finding_head.register_forward_hook(scores)
    with network.detector.register_forward_hook(detections):
        detected = stages.detect(network, radiograph, check=False, site=script.site)
    planned = stages.Planned(detected, (), (), None, network)
    units = {frozenset(regions): text for regions, text in script.texts if detected.regions.keys() & regions}
    with patch.object(Writer, "write", return_value=list(units.values())):
        return stages.generate(network, planned, MODEL, sets=list(units))


def _as_text(name, content):
    if not FILE_NAMES[name].endswith(".dcm"):
        return _VARYING.sub("", content.decode())
    dataset = dcmread(io.BytesIO(content))
    for keyword in _NOT_OURS:
        dataset.pop(keyword, None)
    values = (each for each in dataset.iterall() if each.VR not in ("SQ", "DA", "TM", "DT") and each.value)
    return _VARYING.sub("", "\n".join(f"{each.keyword} {each.value}" for each in values))


def outputs():
    """The text of each format, over all the scripts and one refusal."""
    made, frontals = defaultdict(list), defaultdict(list)
    draw = patch.object(ImageDraw.ImageDraw, "text", autospec=True)
    with tempfile.TemporaryDirectory() as scratch, draw as drawn:
        network, outcomes = tiny_network(Path(scratch)), []
        for number, script in enumerate(SCRIPTS):
            radiograph, setup = _image(number, script, Path(scratch)), Setup(model=MODEL, site=script.site)
            report, earlier = _draft(network, script, radiograph), frontals[radiograph.header.StudyInstanceUID]
            outcomes.append(Outcome().drafted(report, radiograph, setup, FILE_NAMES, earlier))
            earlier.append(Frontal.of(outcomes[-1].report))
        refusal = InputRejected("truncated", "the file ends before its data does", failed=True)
        outcomes.append(Outcome().refused(refusal, radiograph.header, setup, FILE_NAMES))
    # Word by word, since the font decides where lines break.
    made["png"] = [f"{word} {call.args[3:4]}" for call in drawn.call_args_list for word in call.args[2].split()]
    for name, content in (each for outcome in outcomes for each in outcome.files.items() if each[0] != "png"):
        made[name].append(_as_text(name, content))
    return {name: "\n".join(made[name]) for name in FILE_NAMES}


def hashes(texts):
    return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}


def record(path=RECORDED):
    versions = json.loads(path.read_bytes())
    if __version__ in versions:
        sys.exit(f"{path.name} has {__version__} already, and it stays. Raise the version in radcarve/version.py.")
    path.write_text(json.dumps(versions | {__version__: hashes(outputs())}, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record()
