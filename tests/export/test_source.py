"""A result must match its patient in the PACS, whatever the source's character set is or claims to be."""

import io

import pytest
from pydicom import dcmread, dcmwrite, uid

from radcarve.errors import InputRejected
from radcarve.export.dicom.objects import encode, not_analysed, result_datasets
from radcarve.export.dicom.source import read_result
from radcarve.export.settings import ExportSettings
from radcarve.imaging.loader import load
from tests.export.checks import validator_errors
from tests.export.reports import MODEL, make_report
from tests.imaging.variants import save

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
GBK = "测试^病例".encode("gbk")


def results(source):
    radiograph, settings = load(source), ExportSettings(sr_series_description="Entwürfe – 肺")
    made = result_datasets(make_report(radiograph), radiograph, settings)
    return [*made.values(), not_analysed(radiograph.header, InputRejected("blank", "no image"), MODEL)]


def stored(content, keyword):
    return dcmread(io.BytesIO(content), force=True).get_item(keyword).value.rstrip(b" ")


@pytest.mark.parametrize(
    ("declared", "keyword", "value"),
    [
        (None, "PatientName", GBK),
        (None, "PatientName", "Müller^Éva".encode("latin-1")),
        ("ISO_IR 6", "PatientID", "Ü-17".encode()),
        ("ISO_IR 192", "PatientName", GBK),
        ("ISO_IR 192", "PatientID", "Ü-17".encode("latin-1")),
        ("ISO_IR 100", "PatientName", "Müller^Éva".encode()),
        ("ISO_IR 100", "PatientName", "試験^一".encode("iso2022_jp")),
        ("UTF8 OR SO", "PatientName", "Müller^Éva".encode()),
        ("ISO_IR 144", "AccessionNumber", "НАПР-2020-000001".encode("iso8859_5")),
    ],
)
def test_a_doubtful_value_keeps_its_bytes_and_character_set(tmp_path, declared, keyword, value):
    source = save(tmp_path / "a", SpecificCharacterSet=declared, **{keyword: value})
    assert stored(source.read_bytes(), keyword) == value
    for result in results(source):
        (tmp_path / "result").write_bytes(written := encode(result))
        assert (dcmread(tmp_path / "result").get("SpecificCharacterSet"), stored(written, keyword)) == (declared, value)
        # As the node sends it to a PACS that takes only implicit VR.
        queued, sent = read_result(tmp_path / "result"), io.BytesIO()
        queued.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
        dcmwrite(sent, queued, enforce_file_format=True)
        assert stored(sent.getvalue(), keyword) == value
    assert results(source)[0].SeriesDescription == "Entwurfe - ?"


def test_files_from_the_field_draw_no_new_complaint(tmp_path, data, program):
    for name in ("undeclared-gbk", "gbk-declared-utf8", "longer-in-utf8"):
        source = data / "field" / f"charset-{name}.dcm"
        for result in results(source):
            for keyword in ("PatientName", "AccessionNumber"):
                assert stored(encode(result), keyword) == stored(source.read_bytes(), keyword)
            if name == "longer-in-utf8":  # The other two sources are invalid themselves.
                (tmp_path / "result").write_bytes(encode(result))
                assert validator_errors(tmp_path / "result", program) == []
