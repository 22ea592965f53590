from datetime import date, time

import pytest

from radcarve.errors import InputRejected
from radcarve.imaging.exam import Exam
from radcarve.imaging.loader import load
from radcarve.report.audit_record import AuditRecord, Stated
from tests.export.reports import MODEL, make_report, with_lesions
from tests.imaging.variants import dataset, save

LATERAL = InputRejected("lateral-view", "a lateral")


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, {"accession": "SYNTHETIC-A", "date": date(2020, 6, 1), "sex": "F", "age": 60, "view": "PA"}),
        ({"PatientBirthDate": "19600602"}, {"age": 59}),
        ({"PatientAge": "097Y"}, {"age": 90}),
        ({"PatientAge": "000Y", "PatientBirthDate": None}, {"age": None}),
        ({"StudyDate": None, "ContentDate": "20210203"}, {"date": date(2021, 2, 3)}),
        ({"ViewPosition": None, "SeriesDescription": "Portable chest"}, {"view": "AP"}),
        ({"ViewPosition": "LL"}, {"view": None}),
        ({"SeriesNumber": 2, "ContentTime": "081502.25"}, {"series_number": 2, "time": time(8, 15, 2)}),
        ({"Manufacturer": "Acme", "StationName": "ROOM 2"}, {"device": "Acme ROOM 2"}),
    ],
)
def test_the_exam_is_read_from_the_header(tags, expected):
    assert Exam.of(dataset(**tags)).model_dump().items() >= expected.items()


def test_a_record_has_each_finding_that_the_model_may_state_and_no_name(tmp_path):
    radiograph = load(save(tmp_path / "a.dcm"))
    report = make_report(radiograph, exam=Exam.of(radiograph.header), **with_lesions(radiograph))
    record = AuditRecord.of_report(report)
    sentence = "Possible left pneumothorax."
    assert record.findings["pneumothorax"] == Stated(status="possible", probability=0.5, side="left", sentence=sentence)
    assert "edema" not in record.findings
    detectable = report.model_copy(update={"detectable": ("edema",)})
    assert AuditRecord.of_report(detectable).findings["edema"].status == "undecided"
    assert record.exam.accession == "SYNTHETIC-A"
    assert not any(private in record.model_dump_json() for private in ("Synthetic", "SYNTHETIC-7", "1960"))


def test_a_report_without_findings_has_them_read_from_its_text(tmp_path):
    findings = AuditRecord.of_report(make_report(load(save(tmp_path / "a.dcm")))).findings
    assert (findings["pleural effusion"].status, findings["pleural effusion"].side) == ("present", "right")
    assert findings["cardiomegaly"] == Stated(status="absent", sentence="Heart size is within normal limits.")


def test_only_an_exam_is_recorded_as_refused():
    assert AuditRecord.of_refusal(dataset(), LATERAL, MODEL).study_uid == "2.25.1002"
    assert AuditRecord.of_refusal(None, InputRejected("truncated", "", failed=True), MODEL).refusal.failed
    assert AuditRecord.of_refusal(dataset(), InputRejected("own-output", ""), MODEL) is None


def test_a_record_of_a_later_version_is_named(site, capsys):
    site.add(1, "Normal.")
    next(site.queue.glob("records/*/*")).write_text('{"schema_version": 2}')
    assert site.run() == 2 and "000001.json is not a record that this version can read" in capsys.readouterr().err
