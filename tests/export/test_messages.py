"""The formats for other systems, each read back by a library that did not write it."""

import base64
import json
import re
import subprocess
import sys

import hl7
import pytest
from fhir.resources.R4B.bundle import Bundle
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

from radcarve.errors import InputRejected
from radcarve.export.formats import DEFAULT_FORMATS, FILE_NAMES, MESSAGES, render, render_not_analysed
from radcarve.export.settings import ExportSettings
from radcarve.imaging.loader import load
from radcarve.report.record import DISCLAIMER, ONE_IMAGE, Finding, Sentence
from radcarve.stages import MIRRORED
from tests.conftest import ROOT
from tests.export.reports import MODEL, make_report, measurable, with_lesions
from tests.imaging.variants import INSTANCE, TWINS, save

SETTINGS = ExportSettings()
AWKWARD = 'A|B^C&D~E \\ A\\T\\B \\.br\\ <é> "肺" #'


class Written:
    def __init__(self, files):
        self.text = files["txt"].decode()
        Bundle.model_validate_json(files["fhir"])
        self.bundle = json.loads(files["fhir"])
        self.report, *self.observations, self.device = (entry["resource"] for entry in self.bundle["entry"])
        self.raw = files["hl7"].decode()
        parse_message(self.raw, validation_level=VALIDATION_LEVEL.STRICT).validate()
        self.oru = hl7.parse(self.raw)

    def obx(self, kind):
        """The name, sub-ID and first component of the value of each OBX of one type."""
        rows = [[self.oru[f"OBX{n}.F{f}.R1.C1"] for f in (2, 3, 4, 5)] for n in range(1, len(self.oru["OBX"]) + 1)]
        return [tuple(row[1:]) for row in rows if row[0] == kind]

    @property
    def texts(self):
        """The report's text as each of the three formats has it."""
        presented = base64.b64decode(self.report["presentedForm"][0]["data"]).decode()
        return self.text, presented, "\n".join(value for *_, value in self.obx("TX"))

    @property
    def identifiers(self):
        entries = self.bundle["entry"][:-1]
        return {self.oru["MSH.F10"], *(entry["request"]["ifNoneExist"] for entry in entries)}


def write(radiograph, **changes):
    return Written(render(make_report(radiograph, **changes), radiograph, MESSAGES, SETTINGS))


def code(concept):
    return concept["coding"][0]["code"]


def test_none_is_a_default_and_no_library_is_imported_unasked():
    assert set(MESSAGES) <= FILE_NAMES.keys() - set(DEFAULT_FORMATS)
    program = "import sys, radcarve.export.formats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, cwd=ROOT)
    assert not {"fhirclient", "hl7apy", "highdicom", "jinja2", "torch"} & set(loaded.stdout.split())


def test_each_carries_the_whole_draft(radiograph):
    for text in write(radiograph, **with_lesions(radiograph)).texts:
        for expected in (DISCLAIMER, ONE_IMAGE, INSTANCE, MODEL.sha256, "Warning: The heart size", "rib fracture"):
            assert expected in text
        assert "1. Nodules in both lungs.\n" in text
        assert "IMPRESSION\nNodule or mass, both sides.\nCardiomegaly.\nPossible pneumothorax, left.\n" in text


def test_the_bundle(radiograph):
    written = write(radiograph, **with_lesions(radiograph), **measurable(radiograph))
    report, entries, (*findings, ratio) = written.report, written.bundle["entry"], written.observations
    assert (report["resourceType"], written.device["resourceType"]) == ("DiagnosticReport", "Device")
    assert [each["reference"] for each in report["result"]] == [entry["fullUrl"] for entry in entries[1:-1]]
    assert report["imagingStudy"][0]["identifier"]["value"] == "urn:oid:2.25.1002"
    assert DISCLAIMER in report["conclusion"] and "Possible pneumothorax, left." in report["conclusion"]
    for resource in (report, *written.observations):
        assert (resource["status"], resource["effectiveDateTime"]) == ("preliminary", "2020-06-01")
        assert resource["subject"]["identifier"]["value"] == "SYNTHETIC-7"
        assert resource["basedOn"][0]["identifier"]["value"] == "SYNTHETIC-A"
    for observation in written.observations:
        assert observation["device"] == {"reference": entries[-1]["fullUrl"]}
        assert observation["derivedFrom"][0]["identifier"]["value"] == f"urn:oid:{INSTANCE}"
        assert observation["note"][0]["text"] == DISCLAIMER and "interpretation" not in observation
    assert [
        (code(each["code"]), *(code(part["valueCodeableConcept"]) for part in [each, *each.get("component", [])]))
        for each in findings
    ] == [("52988006", "52101004", "51440002"), ("8186001", "52101004"), ("36118008", "410590009", "7771000")]
    assert ratio["valueQuantity"]["value"] == 0.42
    assert written.bundle["type"] == "transaction"
    for entry in entries:
        [identifier] = entry["resource"]["identifier"]
        assert identifier["value"] != entry["fullUrl"]
        assert entry["request"]["ifNoneExist"] == f"identifier={identifier['system']}|{identifier['value']}"


def test_the_message(radiograph):
    written = write(radiograph, **with_lesions(radiograph), **measurable(radiograph))
    oru = written.oru
    assert [str(oru.segment("MSH")[n]) for n in (9, 12, 18)] == ["ORU^R01^ORU_R01", "2.5.1", "UNICODE UTF-8"]
    assert re.fullmatch("[0-9A-F]{20}", oru["MSH.F10"])
    assert str(oru.segment("PID")) == "PID|1||SYNTHETIC-7^^^^MR||Synthetic^Patient||19600101|F"
    assert [oru[f"OBR.F{n}"] for n in (3, 7, 18, 25)] == ["SYNTHETIC-A", "20200601120000", "SYNTHETIC-A", "P"]
    assert written.obx("ST") == [("113014", "", "2.25.1002"), ("121324", "", INSTANCE)]
    assert written.obx("CE")[-3:] == [
        ("121071", "3", "36118008"),
        ("246103008", "3", "410590009"),
        ("272741003", "3", "7771000"),
    ]
    assert written.obx("NM") == [("CTR", "", "0.42")]
    # No abnormal flag and no priority, by which a worklist would be sorted.
    assert {(str(obx[8]), str(obx[11])) for obx in oru.segments("OBX")} == {("", "P")}
    assert oru["OBR.F5"] == oru["OBR.F27"] == ""


@pytest.mark.filterwarnings("ignore:Invalid value for VR")
@pytest.mark.parametrize(
    ("character_set", "name", "family", "given"),
    [
        ("ISO_IR 100", "Prüfung&Co|X^Éssai~Y", "Prüfung&Co|X", "Éssai~Y"),
        ("GB18030", "=测试^一", "测试", "一"),
        ("ISO_IR 192", "Probe\rOBX|9^Zwei\x1c", "Probe OBX|9", "Zwei"),
    ],
)
def test_names_and_text_arrive_intact(tmp_path, character_set, name, family, given):
    identity = {"PatientID": "1|2^3&4~5", "AccessionNumber": "A&B|1", "IssuerOfPatientID": "St. A & B"}
    radiograph = load(save(tmp_path / "a", SpecificCharacterSet=character_set, PatientName=name, **identity))
    written = write(
        radiograph,
        sentences=(Sentence(text=f"{AWKWARD}\r\n\x0b\x1cend", units=(1,)),),
        findings=(Finding(name="a|b^c & é", status="present", probability=1),),
    )
    fields = ("PID.F5.R1.C1", "PID.F5.R1.C2", "PID.F3.R1.C1", "PID.F3.R1.C4", "OBR.F3")
    assert [written.oru[field] for field in fields] == [family, given, "1|2^3&4~5", "St. A & B", "A&B|1"]
    assert not re.search("[\x00-\x0c\x0e-\x1f]", written.raw)
    assert written.report["subject"]["display"] == f"{family}, {given}"
    assert f"Patient: {family}, {given}, ID 1|2^3&4~5\nAccession A&B|1, 2020-06-01" in written.text
    assert all(f"1. {AWKWARD}    end\n" in text for text in written.texts)
    assert written.observations[0]["code"]["coding"][0]["display"] == "A|b^c & é"


def test_a_resend_is_recognised_and_nothing_else_is(tmp_path):
    def identifiers(source=None, **changes):
        radiograph = load(save(tmp_path / "a", **source or {}))
        return write(radiograph, **with_lesions(radiograph) | changes).identifiers

    plain = identifiers()
    assert len(plain) == 5 and identifiers({"syntax": "1.2.840.10008.1.2"}) == plain
    for other in (
        identifiers({"SOPInstanceUID": "2.25.5"}),
        identifiers({"PatientID": "SYNTHETIC-8"}),
        identifiers({"AccessionNumber": "SYNTHETIC-B"}),
        identifiers(model=MODEL.model_copy(update={"sha256": "0" * 64})),
        identifiers(warnings=()),
    ):
        assert not other & plain


def test_a_mirrored_image_has_no_coded_side(radiograph):
    written = write(radiograph, **with_lesions(radiograph), warnings=(MIRRORED,))
    assert "7771000" not in written.raw + json.dumps(written.bundle)
    assert written.observations[2]["code"]["text"] == "Possible pneumothorax, left? (Left and right may be swapped)"


def test_what_a_header_lacks_is_left_out(tmp_path):
    picture = write(load(TWINS["png"](tmp_path / "a")))
    assert "PID" not in [str(segment[0]) for segment in picture.oru] and "subject" not in picture.report
    assert "Patient" not in picture.text
    bare = dict.fromkeys(["PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyDate"])
    written = write(load(save(tmp_path / "b", **bare)))
    assert str(written.oru.segment("PID")) == "PID|1||SYNTHETIC-7^^^^MR||^^^^^^U"
    assert "Study UID 2.25.1002" in written.text


def test_a_refusal_is_not_silence(radiograph):
    rejection = InputRejected("rotated", "The chest is not upright.", failed=True)
    written = Written(render_not_analysed(radiograph.header, rejection, MODEL, MESSAGES, SETTINGS))
    for text in written.texts:
        assert all(part in text for part in ("did not analyse", "not upright", INSTANCE, DISCLAIMER))
    assert "did not analyse" in written.report["conclusion"] and not written.observations
    assert written.oru["OBR.F3"] == "SYNTHETIC-A" and not written.identifiers & write(radiograph).identifiers
