"""A corpus made from a hospital's table keeps its patients apart, and does not name them."""

import numpy as np
import pytest
from PIL import Image

from radcarve.cli import main
from radcarve_training.data.readers.common import default_split
from tests.node.peers import chest, make_image, save
from tests.phantoms import phantom


@pytest.fixture
def table(tmp_path):
    def write(header, rows):
        for number in range(len(rows)):
            Image.fromarray(phantom(number)[0]).save(tmp_path / f"{number}.png")
        lines = (f"{number}.png,{row}" for number, row in enumerate(rows))
        (tmp_path / "t.csv").write_text("\n".join((f"image,{header}", *lines)))
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize("header", ["MRN", "Patient ID", "Medical Record Number", "NHS No.", "Hosp No", "Pt ID"])
def test_a_patient_is_in_one_split_and_is_not_named(prepare, table, tmp_path, capsys, header):
    rows = [f"{9900417 + number % 2},Nomen Nescio,1 High St,F,Edema." for number in range(6)]
    samples, _ = prepare("table", table(f"{header},Patient Name,Address,Sex,report", rows))
    assert len({each.patient for each in samples.values()}) == 2
    first = samples["0.png"]
    assert first.split == default_split(first.patient) == default_split("9900417")
    assert first.attributes == {"sex": "F"}
    written = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert not any(secret in written for secret in ("9900417", "Nescio", "High St"))
    assert (tmp_path / "out").stat().st_mode & 0o077 == 0
    printed = capsys.readouterr().out
    assert "left out" in printed and "address" in printed and "names the patient" not in printed


def test_a_table_without_patients_is_said_to_be_so_and_a_column_can_be_kept(prepare, table, tmp_path, capsys):
    source = table("Reader,report", ["second,No interval change."])
    samples, _ = prepare("table", source, "--keep", "reader")
    assert samples["0.png"].attributes == {"reader": "second"}
    assert {"opacity", "cardiomegaly"} < set(samples["0.png"].unknown)
    assert "No column or DICOM header names the patient of 1 images" in capsys.readouterr().out
    assert main(["prepare", "table", str(source), "--keep", "raeder", "-o", str(tmp_path / "other")]) == 2
    assert "choose from reader" in capsys.readouterr().err


def test_an_exports_rows_become_one_sample_even_if_it_looks_mirrored(prepare, tmp_path):
    (tmp_path / "export").mkdir()
    save(make_image(np.ascontiguousarray(chest(384)[:, ::-1]), AccessionNumber="0041210"), tmp_path / "export/a")
    rows = ['"RXH0041210, RXH0041299",Preliminary,No effusion.', "RXH0041210,Final,Right effusion."]
    (tmp_path / "t.csv").write_text("\n".join(["accession,status,report", *rows]))
    samples, skipped = prepare(
        "table", tmp_path / "t.csv", "--images", tmp_path / "export", "--accession-prefix", "RXH"
    )
    assert samples["a"].report == "Right effusion."
    assert skipped == {"0041299": "no DICOM image has that accession"}
