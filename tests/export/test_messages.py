"""The formats for other systems, each read back by a library that did not write it."""

import base64
import json
import re
import subprocess
import sys
from datetime import UTC, datetime

import hl7
import pytest
from fhir.resources.R4B.bundle import Bundle
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

from radcarve.errors import InputRejected
from radcarve.export.dicom.objects import encode, result_datasets
from radcarve.export.formats import DEFAULT_FORMATS, FILE_NAMES, MESSAGES, render, render_not_analysed
from radcarve.export.messages import fhir
from radcarve.export.messages import hl7 as oru_format
from radcarve.export.messages.message import Message
from radcarve.export.outline import name_model
from radcarve.export.settings import ExportSettings
from radcarve.export.text import draft_body
from radcarve.imaging.loader import load
from radcarve.report.record import DISCLAIMER, Finding, Sentence
from radcarve.report.site import Site
from radcarve.stages import MIRRORED
from tests.conftest import ROOT
from tests.export.checks import validator_errors
from tests.export.reports import MODEL, make_report, measurable, with_lesions
from tests.imaging.variants import INSTANCE, TWINS, save
from tests.node.peers import item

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
    changes = with_lesions(radiograph) | {"site": Site(template="Ours: {{ impression }}")}
    written, body = write(radiograph, **changes), draft_body(make_report(radiograph, **changes))
    assert body[-1].startswith("Ours: Nodules in both lungs.")
    for text in written.texts:
        assert text.startswith(DISCLAIMER) and text.splitlines()[-len(body) :] == body


def test_the_bundle(radiograph):
    written = write(radiograph, **with_lesions(radiograph), **measurable(radiograph))
    report, entries, (*findings, ratio) = written.report, written.bundle["entry"], written.observations
    assert (report["resourceType"], written.device["resourceType"]) == ("DiagnosticReport", "Device")
    assert [each["reference"] for each in report["result"]] == [entry["fullUrl"] for entry in entries[1:-1]]
    assert report["imagingStudy"][0]["identifier"]["value"] == "urn:oid:2.25.1002"
    assert DISCLAIMER in report["conclusion"] and "Possible left pneumothorax." in report["conclusion"]
    for resource in (report, *written.observations):
        assert resource["status"] == ("partial" if resource is report else "preliminary")
        assert resource["effectiveDateTime"] == "2020-06-01" and "meta" not in resource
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
        identifier = entry["resource"]["identifier"][0]
        assert identifier["value"] != entry["fullUrl"]
        assert entry["request"]["ifNoneExist"] == f"identifier={identifier['system']}|{identifier['value']}"


def test_the_message(radiograph):
    written = write(radiograph, **with_lesions(radiograph), **measurable(radiograph))
    oru = written.oru
    assert [str(oru.segment("MSH")[n]) for n in (9, 12, 18)] == ["ORU^R01^ORU_R01", "2.5.1", "UNICODE UTF-8"]
    assert re.fullmatch("[0-9A-F]{20}", oru["MSH.F10"])
    assert str(oru.segment("PID")) == "PID|1||SYNTHETIC-7^^^^MR||Synthetic^Patient||19600101|F"
    assert [oru[f"OBR.F{n}"] for n in (3, 7, 18, 25)] == ["SYNTHETIC-A", "20200601120000", "SYNTHETIC-A", "R"]
    assert written.obx("ST") == [
        ("113014", "", "2.25.1002"),
        ("111001", "1", name_model(MODEL)),
        ("121324", "1", INSTANCE),
    ]
    assert "|ST|113014^DICOM Study^DCM||2.25.1002||||||O\r" in written.raw
    assert written.obx("CE")[-3:] == [
        ("121071", "3", "36118008"),
        ("246103008", "3", "410590009"),
        ("272741003", "3", "7771000"),
    ]
    assert written.obx("NM") == [("CTR", "1", "0.42")]
    # No abnormal flag and no priority, by which a worklist would be sorted.
    assert {(str(obx[8]), str(obx[11])) for obx in oru.segments("OBX")} == {("", "R"), ("", "O")}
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
    assert all(f"{AWKWARD}    end" in text for text in written.texts)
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
        identifiers(warnings=(MIRRORED,)),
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
        assert all(part in text for part in ("did not analyse", "not upright", DISCLAIMER))
    assert ("121324", "1", INSTANCE) in written.obx("ST")
    assert "did not analyse" in written.report["conclusion"] and not written.observations
    assert written.oru["OBR.F3"] == "SYNTHETIC-A" and not written.identifiers & write(radiograph).identifiers


def test_a_priority_draft_is_flagged_and_its_order_is_left_alone(radiograph):
    written = write(radiograph, **with_lesions(radiograph), priority=("pneumothorax",))
    flagged = {
        (str(obx[2]), str(obx[5]).partition("^")[0]) for obx in written.oru.segments("OBX") if str(obx[8]) == "A"
    }
    assert {value for kind, value in flagged if kind == "CE"} == {"36118008"} and ("TX", DISCLAIMER) in flagged
    assert {str(segment[0]) for segment in written.oru} == {"MSH", "PID", "OBR", "OBX"} and not written.oru["OBR.F27"]
    assert [code(each["code"]) for each in written.observations if "interpretation" in each] == ["36118008"]
    assert written.report["meta"]["tag"][0]["code"] == "PRIORITY" and "PRIORITY" in written.report["conclusion"]


def test_the_sample_keeps_its_order_zone_and_issuers(data, tmp_path, program):
    radiograph = load(data / "workflow/dicom/order-and-zone.dcm")
    written = write(radiograph)
    request = [str(written.oru.segment("OBR")[number]) for number in (2, 3, 4, 7, 18, 19)]
    assert request == ["PL-55012", "FL-9001", "XCHES^XR chest^99LOCAL", "20261229233000+1000", "AC7001", "NORTHRIS"]
    assert [str(written.oru.segment("PID")[3]), written.oru["PV1.F19"]] == ["H100^^^NORTH^MR", "V778"]
    assert (written.report["effectiveDateTime"], written.report["identifier"][1]["value"]) == (
        "2026-12-29T23:30:00+10:00",
        "AC7001",
    )
    for result in result_datasets(make_report(radiograph), radiograph).values():
        assert (result.IssuerOfPatientID, result.IssuerOfAccessionNumberSequence[0].LocalNamespaceEntityID) == (
            "NORTH",
            "NORTHRIS",
        )
        made = datetime.strptime(
            result.ContentDate + str(result.ContentTime) + result.TimezoneOffsetFromUTC, "%Y%m%d%H%M%S%z"
        )
        assert result.TimezoneOffsetFromUTC == "+1000" and abs((datetime.now(UTC) - made).total_seconds()) < 1800
        (tmp_path / "result").write_bytes(encode(result))
        assert validator_errors(tmp_path / "result", program) == []


def test_the_order_comes_from_the_request_that_has_the_images_accession(tmp_path):
    def request(accession, placer):
        issuer = item(LocalNamespaceEntityID="CPOE", UniversalEntityID="1.2.3", UniversalEntityIDType="ISO")
        numbers = {"AccessionNumber": accession, "PlacerOrderNumberImagingServiceRequest": placer}
        return item(**numbers, OrderPlacerIdentifierSequence=[issuer])

    def placer(*requests):
        return str(write(load(save(tmp_path / "a", RequestAttributesSequence=list(requests)))).oru.segment("OBR")[2])

    assert placer(request("OTHER", "P1"), request("SYNTHETIC-A", "P2")) == "P2^CPOE^1.2.3^ISO"
    assert (placer(request("OTHER", "P1")), placer(request("", "P3"))) == ("", "P3^CPOE^1.2.3^ISO")


@pytest.mark.parametrize(
    ("issuer", "setting", "system"),
    [
        ({}, None, None),
        ({}, "urn:ours", "urn:ours"),
        ({"IssuerOfPatientID": "NORTH"}, {"NORTH": "urn:north"}, "urn:north"),
        ({"IssuerOfPatientID": "SOUTH"}, {"NORTH": "urn:north"}, None),
        (
            {"IssuerOfPatientIDQualifiersSequence": [item(UniversalEntityID="1.2", UniversalEntityIDType="ISO")]},
            "urn:ours",
            "urn:oid:1.2",
        ),
    ],
)
def test_a_patient_is_linked_only_by_an_identifier_with_a_system(tmp_path, issuer, setting, system):
    radiograph = load(save(tmp_path / "a", PatientID="7,8&x=|9", **issuer))
    message = Message.of(make_report(radiograph), radiograph.header)
    report = json.loads(fhir.encode(message, naming=fhir.Naming(setting, "urn:orders", True)))["entry"][0]["resource"]
    assert (report["subject"]["identifier"].get("system"), report["identifier"][1]["system"]) == (system, "urn:orders")
    assert report["subject"].get("reference") == (system and f"Patient?identifier={system}|7%5C%2C8%26x%3D%5C%7C9")


def test_a_withdrawal_is_valid_has_no_finding_and_cancels_nothing(radiograph):
    sent = Message.of(make_report(radiograph, **with_lesions(radiograph)), radiograph.header)
    raw, bundle = oru_format.encode(sent.withdrawal()).decode(), fhir.encode(sent.withdrawal(), [sent])
    parse_message(raw, validation_level=VALIDATION_LEVEL.STRICT).validate()
    oru, entries = hl7.parse(raw), Bundle.model_validate_json(bundle).entry
    assert (oru["OBR.F25"], [str(obx[11]) for obx in oru.segments("OBX")]) == ("R", ["W", "O"])
    assert {(each.request.method, each.resource.status) for each in entries} == {("PUT", "entered-in-error")}
    assert len(entries) == 4 and entries[0].request.url.endswith("&status=partial,entered-in-error")
    assert "pneumothorax" not in (raw + bundle.decode()).lower()
