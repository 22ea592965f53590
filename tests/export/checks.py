"""Independent readers and validators for the DICOM objects that we write."""

import subprocess
from pathlib import Path

import highdicom as hd
from pydicom import dcmread

from tests.conftest import missing

PIXELMED = Path("/usr/share/java/pixelmed.jar")


def validator_errors(path, program):
    """From dciodvfy, and for an SR from dsrdump too."""
    verified = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace")
    errors = [line for line in verified.stderr.splitlines() if line.startswith("Error")]
    assert {"ComprehensiveSR", "SCImage"} & set(verified.stderr.splitlines()), verified.stderr
    if dcmread(path).Modality == "SR":
        dumped = subprocess.run([program("dsrdump"), path], capture_output=True, text=True, errors="replace")
        errors += [line for line in dumped.stderr.splitlines() if line.startswith(("E:", "F:"))]
        assert "Comprehensive SR Document" in dumped.stdout, dumped.stderr
    return errors


def pixelmed_errors(path, program):
    """For an SR; it does not know the Secondary Capture IOD. Slow, and it exits 0 whatever it finds."""
    if not PIXELMED.is_file():
        missing("PixelMed is not installed")
    options = [f"-Djdk.xml.xpath{limit}Limit=0" for limit in ("ExprOp", "ExprGrp", "TotalOp")]
    command = [program("java"), "-Xmx2g", "-Djava.awt.headless=true", *options, "-cp", PIXELMED]
    result = subprocess.run([*command, "com.pixelmed.validate.DicomSRValidator", path], capture_output=True, text=True)
    output = result.stdout + result.stderr
    assert "IOD validation complete" in output, output
    return [line for line in output.splitlines() if line.startswith("Error")]


def items(parent, value_type, meaning=None):
    """Every item of one type under an SR item, or those with one concept name."""
    found = []
    for child in parent.get("ContentSequence", []):
        if child.ValueType == value_type and meaning in (None, child.ConceptNameCodeSequence[0].CodeMeaning):
            found.append(child)
        found += items(child, value_type, meaning)
    return found


def texts(parent, meaning=None):
    return [item.TextValue for item in items(parent, "TEXT", meaning)]


def read_groups(path):
    """Each tracking identifier's group, as highdicom reads it."""
    groups = hd.sr.srread(path).content.get_planar_roi_measurement_groups()
    return {group.tracking_identifier: group for group in groups}


def corners(box):
    x0, y0, x1, y1 = box
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]
