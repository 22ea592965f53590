"""From a modality to a radiologist's screen: storescu, the node with the starter, Orthanc and stock OHIF.

It leaves its screenshots in build/ohif.png and build/ohif-narrative.png.
"""

import csv
import io

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread
from pydicom.data import get_testdata_file

from radcarve.export.outline import Outline
from radcarve.report.record import DISCLAIMER, ReportRecord
from tests.conftest import ROOT
from tests.node.ohif import open_study, unpack_ohif
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import PATIENT_ID, PATIENT_NAME, Site, make_image, save, storescu, wait_for

OVERHANG = """line => {
    const text = document.createRange();
    text.selectNodeContents(line);
    const pane = line.closest("[data-cy=viewport-pane]");
    return text.getBoundingClientRect().right - pane.getBoundingClientRect().right;
}"""
"""How many pixels a line of text runs past the viewport's right edge."""


@pytest.fixture
def study(data):
    pa = dcmread(get_testdata_file("RG1_UNCR.dcm", download=False))
    # Its spacing is 0\0, for which OHIF shows black.
    pa.update({"PixelSpacing": [0.2, 0.2], "PatientName": PATIENT_NAME, "PatientID": PATIENT_ID})
    with (data / "openi" / "laterals.csv").open() as table:
        row = next(row for row in csv.DictReader(table) if row["split"] == "train")
    pixels = np.asarray(Image.open(data / "openi" / row["image"]).convert("L"), np.uint16) * 16
    return pa, make_image(pixels, ViewPosition="LL", StudyInstanceUID=pa.StudyInstanceUID)


def film_on_screen(page, pa):
    """The radiograph as a screenshot has it, or None if it is not there. OHIF fits it to the viewport."""
    frame = page.locator("canvas.cornerstone-canvas").first.bounding_box()
    if not frame:
        return None
    scale = min(frame["width"] / pa.Columns, frame["height"] / pa.Rows)
    width, height = round(pa.Columns * scale), round(pa.Rows * scale)
    left, top = round(frame["x"] + (frame["width"] - width) / 2), round(frame["y"] + (frame["height"] - height) / 2)
    film = Image.open(io.BytesIO(page.screenshot())).convert("RGB").crop((left, top, left + width, top + height))
    expected = -np.asarray(Image.fromarray(pa.pixel_array.astype(np.float32)).resize((64, 64)))
    seen = np.asarray(film.convert("L").resize((64, 64)))
    return film if seen.std() and np.corrcoef(expected.ravel(), seen.ravel())[0, 1] > 0.9 else None


def is_drawn(box, film, pa):
    """Whether all four edges are coloured along nearly all their length, to within two screen pixels."""
    coloured = np.ptp(np.asarray(film, np.int16), axis=2) > 40
    x0, y0, x1, y1 = (round(value * film.width / pa.Columns) for value in box)
    edges = [coloured[max(y - 2, 0) : y + 3, x0:x1].any(axis=0) for y in (y0, y1)]
    edges += [coloured[y0:y1, max(x - 2, 0) : x + 3].any(axis=1) for x in (x0, x1)]
    return all(edge.size and edge.mean() > 0.95 for edge in edges)


@pytest.mark.usefixtures("starter")  # It caches the backbone while there is still a network.
def test_a_study_sent_to_the_node_comes_back_drawn_in_ohif(study, program, tmp_path):
    for name in ("storescu", "npm", PROGRAM):
        program(name)
    pa, lateral = study
    files = [save(pa, tmp_path / "pa.dcm"), save(lateral, tmp_path / "lateral.dcm")]
    dist = unpack_ohif()
    with private_network(), Orthanc(tmp_path / "orthanc") as orthanc:
        site = Site(tmp_path, destination=orthanc.c_store)
        node = site.launch()
        try:
            # Only the PA, so that the screenshot holds no image that may not be published.
            assert storescu(orthanc.port, files[0], called="PACS").returncode == 0
            assert storescu(site.port, *files).returncode == 0
            site.drain(600)
            assert site.metric("images_total", outcome="skipped", reason="lateral-view") == 1
        finally:
            node.terminate()
            node.wait()
        held = [(study_uid, series) for study_uid, series, _ in orthanc.instances()]
        assert held == [(pa.StudyInstanceUID, series) for series in (1, 9001, 9002, 9003)]

        [path] = site.queue.glob("results/*.report.json")
        report = ReportRecord.model_validate_json(path.read_bytes())
        boxes = [box for passage in Outline.of(report).passages for box in passage.boxes.values()]
        boxes += [box for finding in report.stated for box in finding.boxes]
        # The number is what could keep OHIF from loading the boxes.
        assert len(boxes) >= 3 and Outline.of(report).ratio
        with open_study(dist, program("chromium"), orthanc.http_port, pa.StudyInstanceUID) as page:
            plain = wait_for(lambda: film_on_screen(page, pa), pause=1)
            assert not any(is_drawn(box, plain, pa) for box in boxes)

            page.get_by_text("RadCarve regions").first.dblclick()
            page.locator("[data-cy=yes-hydrate-btn]").click()
            page.locator("[data-cy=trackedMeasurements-btn]").click()
            page.get_by_text(f"Measurements ({len(boxes)})").wait_for()
            # OHIF writes five lines of pixel statistics beside each box, which must not pass for an edge.
            page.add_style_tag(content=".svg-layer g, .svg-layer line { display: none }")
            wait_for(
                lambda: (film := film_on_screen(page, pa)) and all(is_drawn(box, film, pa) for box in boxes), pause=1
            )
            page.screenshot(path=ROOT / "build" / "ohif.png")

            page.get_by_text("RadCarve report").first.dblclick()
            viewport = page.locator("[data-cy=viewport-pane]")
            viewport.get_by_text(DISCLAIMER).wait_for()
            page.screenshot(path=ROOT / "build" / "ohif-narrative.png")
            assert report.sentences
            for words in [*(sentence.text for sentence in report.sentences), *Outline.of(report).impression]:
                line = viewport.get_by_text(words).first
                shown = Image.open(io.BytesIO(line.screenshot()))
                assert 0.002 < (np.asarray(shown.convert("L")) > 128).mean() < 0.5
                assert line.evaluate(OVERHANG) <= 0, words
