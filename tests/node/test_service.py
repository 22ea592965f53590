"""The node between real pynetdicom peers."""

import copy
import json
import os
import shutil
import subprocess
from itertools import pairwise

import pytest
from pydicom import dcmread, uid

from radcarve.cli import main
from radcarve.errors import RadCarveError
from radcarve.imaging.rejection_notes import rejected_images
from radcarve.node.config import read_config
from radcarve.node.service import Node
from radcarve.util.child import Child
from tests.node.peers import PATIENT_ID, Site, chest, make_image, save, wait_for
from tests.node.scripted import ScriptedAnalyst

REPORTED = [9001, 9002, 9003]
NOT_ANALYSED = [9004]


def reason_given(pacs, image):
    [document] = [item for item in pacs.received if item.StudyInstanceUID == image.StudyInstanceUID][-1:]
    assert document.SeriesNumber == 9004
    [reason] = [item for item in document.ContentSequence if item.ConceptNameCodeSequence[0].CodeValue == "REASON"]
    return reason.TextValue.partition(":")[0]


def test_each_kind_of_image_gets_its_result(site, pacs, start):
    pacs.start()
    start(Child)
    frontal, lateral, child = make_image(), make_image(ImageComments="lateral"), make_image(PatientAge="007Y")
    blank, short = make_image(chest() * 0), make_image()
    short.PixelData = short.PixelData[:1000]
    ct = make_image(SOPClassUID=uid.CTImageStorage, Modality="CT")
    assert site.send(frontal, lateral, child, blank, short, ct) == [0] * 6
    site.drain()

    assert pacs.series(frontal) == REPORTED
    assert {item.PatientID for item in pacs.received} == {PATIENT_ID}
    assert pacs.series(lateral) == pacs.series(ct) == []
    assert [reason_given(pacs, image) for image in (child, blank, short)] == ["child", "blank", "truncated"]
    assert [site.metric("images_total", outcome=name) for name in ("reported", "skipped", "failed")] == [1, 2, 2]
    assert [site.metric("stores_total", result=name) for name in ("queued", "ignored")] == [5, 1]
    assert site.metric("deliveries_total", result="delivered") == 4
    assert site.problems() == []


def test_series_and_kinds_of_result_are_settings(site, pacs, start):
    pacs.start(syntax=uid.ImplicitVRLittleEndian)
    results = {"send": "sr", "sr_series_number": 77, "sr_series_description": "Entwurf ä"}
    start(results=results | {"explain_skips": ["lateral-view"]})
    frontal, lateral = make_image(), make_image(ImageComments="lateral")
    site.send(frontal, lateral)
    site.drain()
    assert pacs.series(frontal) == [77]
    assert pacs.received[0].SeriesDescription == "Entwurf ä"
    assert reason_given(pacs, lateral) == "lateral-view"


def test_resends_and_our_own_results_send_nothing_more(site, pacs, start):
    pacs.start()
    start(queue={"keep_hours": 0})
    image, failed = make_image(), make_image(chest() * 0)
    site.send(image, image, failed, failed)
    site.drain()
    wait_for(lambda: not any((site.queue / "images").iterdir()))

    start()
    from_archive = copy.deepcopy(image)
    from_archive.compress(uid.RLELossless, generate_instance_uid=False)
    from_archive.StationName = "ARCHIVE"
    assert site.send(from_archive, failed, *pacs.received) == [0] * 6
    site.drain()
    assert (pacs.series(image), pacs.series(failed)) == (REPORTED, NOT_ANALYSED)
    assert site.metric("images_total", outcome="duplicate") == 2
    assert site.metric("stores_total", result="ignored") == 4


def test_a_forgotten_image_gets_the_same_uids(site, pacs, start):
    pacs.start()
    image = make_image()
    for folder in ("first", "second"):
        start(queue={"folder": folder})
        site.send(image)
        site.drain()
    uids = [item.SOPInstanceUID for item in pacs.received]
    assert len(uids) == 6
    assert uids[:3] == uids[3:]


def test_a_changed_image_is_no_resend_and_health_asks_for_the_wrong_result_to_be_deleted(site, pacs, start, program):
    pacs.start()
    start()
    image = make_image()
    corrected, flipped = copy.deepcopy(image), copy.deepcopy(image)
    corrected.PatientID = "SYNTHETIC-4712"
    flipped.PixelData = chest()[:, ::-1].tobytes()
    for each in (image, corrected, flipped):
        site.send(each)
        site.drain()
    assert [item.PatientID for item in pacs.received[:7]] == [PATIENT_ID] * 4 + ["SYNTHETIC-4712"] * 3
    assert len({item.SOPInstanceUID for item in pacs.received}) == 8
    assert reason_given(pacs, flipped) == "uid-clash"
    *wrong, note = pacs.received[:4]
    assert rejected_images(note) == {each.SOPInstanceUID: image.StudyInstanceUID for each in wrong}
    verified = subprocess.run([program("dciodvfy"), save(note, site.folder / "note")], capture_output=True, text=True)
    assert "KeyObjectSelectionDocument" in verified.stderr and "Error" not in verified.stderr, verified.stderr
    assert site.problems() == ["withdrawal-needed"]
    assert main(["serve", str(site.path), "--drop", "pacs"]) == 0
    assert site.problems() == []


def test_shadow_mode_keeps_results_and_never_sends_them(site, pacs, start):
    pacs.start()
    start(shadow=True, queue={"keep_hours": 0})
    kept, resent = make_image(), make_image()
    site.send(kept, resent, make_image(chest() * 0))
    site.drain()
    wait_for(lambda: not any((site.queue / "images").iterdir()))
    assert pacs.received == []

    start(shadow=False)
    site.send(resent)
    site.drain()
    assert (pacs.series(kept), pacs.series(resent)) == ([], REPORTED)
    shadow = site.queue / "shadow"
    assert sorted(dcmread(path).SeriesNumber for path in shadow.glob("*.dcm")) == sorted(REPORTED * 2 + NOT_ANALYSED)
    reports = [json.loads(path.read_text()) for path in shadow.glob("*.report.json")]
    assert {report["image"]["id"] for report in reports} == {kept.SOPInstanceUID, resent.SOPInstanceUID}


def test_a_rebuilt_database_sends_nothing_that_shadow_mode_finished(site, pacs, start):
    pacs.start()
    start(shadow=True)
    kept, new = make_image(), make_image()
    site.send(kept, kept, make_image(chest() * 0))
    site.drain()
    start(queue={"folder": "elsewhere"})
    (site.queue / "queue.sqlite3").unlink()
    shutil.rmtree(site.queue / "shadow")

    start(shadow=False, queue={"folder": "queue"})
    site.send(new)
    site.drain()
    assert (len(pacs.received), pacs.series(new)) == (3, REPORTED)


def test_a_resend_delivers_what_results_send_has_gained_and_no_more(site, pacs, start):
    pacs.start()
    image = make_image()
    for send, expected in (("sr", [9001]), ("sr, sc", [9001, 9003]), ("narrative, sc", REPORTED)):
        start(results={"send": send}, queue={"keep_hours": 0})
        site.send(image, image)
        site.drain()
        assert pacs.series(image) == expected


def test_a_worker_that_is_killed_while_it_loads_is_replaced(site, pacs, start, caplog):
    (site.folder / "die while loading").touch()
    pacs.start()
    start(Child)
    image = make_image()
    site.send(image)
    site.drain()
    assert "died (exit code -9) while it loaded the model" in caplog.text
    assert (pacs.series(image), site.problems()) == (REPORTED, [])


def test_an_outage_backs_off_fills_the_queue_and_loses_nothing(site, pacs, start, caplog):
    start(queue={"max_images": 2, "keep_hours": 0})
    images = [make_image() for _ in range(3)]
    assert site.send(*images) == [0, 0, 0xA700]
    wait_for(lambda: site.metric("deliveries_total", result="unavailable") >= 5)
    assert site.problems() == ["delivery-failing", "queue-full"]
    tries = [record for record in caplog.records if "next try" in record.getMessage()][:4]
    assert [record.args[-1] for record in tries] == [0.1, 0.2, 0.4, 0.4]
    assert all(later.created - earlier.created >= earlier.args[-1] for earlier, later in pairwise(tries))

    pacs.start()
    site.drain()
    assert site.send(images[2]) == [0]
    site.drain()
    assert [pacs.series(image) for image in images] == [REPORTED] * 3
    assert site.problems() == []
    wait_for(lambda: not [*site.queue.glob("images/*"), *site.queue.glob("results/*")])


def test_a_refused_object_holds_up_no_other_and_is_kept(site, pacs, start):
    refused, other = make_image(), make_image()
    pacs.answer = lambda item: 0xC000 * ((item.StudyInstanceUID, item.SeriesNumber) == (refused.StudyInstanceUID, 9001))
    pacs.start()
    start(delivery={"max_refusals": 1000})
    site.send(refused, other)
    wait_for(lambda: site.metric("deliveries_total", result="refused") >= 2 and pacs.series(other) == REPORTED)
    assert pacs.series(refused) == [9002, 9003]
    assert site.problems() == ["delivery-failing"]
    pacs.answer = lambda item: 0
    site.drain()
    assert pacs.series(refused) == REPORTED


def test_a_deleted_result_is_made_again(site, pacs, start):
    start()
    image = make_image()
    site.send(image)
    wait_for(lambda: site.metric("queue_images", step="delivery"))
    next(site.queue.glob("results/*.regions.dcm")).unlink()
    wait_for(lambda: site.metric("images_total", outcome="reported") == 2)
    pacs.start()
    site.drain()
    assert pacs.series(image) == REPORTED


def test_a_disk_that_fills_during_analysis_blames_no_image(site, pacs, start, monkeypatch):
    monkeypatch.setattr("radcarve.node.service._FAULT_SECONDS", 0.01)
    pacs.start()
    start()
    (site.queue / "results").rmdir()
    (site.queue / "results").symlink_to(os.devnull)
    image = make_image()
    site.send(image)
    wait_for(lambda: site.metric("analysis_seconds_count") > 4)
    assert "analysis-error" in site.problems()
    (site.queue / "results").unlink()
    site.drain()
    assert pacs.series(image) == REPORTED


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_an_image_that_ends_the_worker_is_given_up_after_three_tries(site, pacs, start, fault):
    pacs.start()
    start(Child, model={"timeout_seconds": 1 if fault == "hang" else 300})
    bad = make_image(ImageComments=fault)
    site.send(bad)
    site.drain()
    assert reason_given(pacs, bad) == "crashed"
    assert site.metric("analysis_crashes_total") == 3
    assert site.problems() == []


def test_a_second_node_is_told_what_is_taken(site, start, tmp_path):
    start()
    with pytest.raises(RadCarveError, match="another node is using the queue folder"):
        Node(read_config(site.path), ScriptedAnalyst).__enter__()
    (tmp_path / "other").mkdir()
    other = Site(tmp_path / "other", shadow=True, listen={"port": site.port})
    with pytest.raises(RadCarveError, match=f"cannot listen on 127.0.0.1 port {site.port}: Address already in use"):
        Node(read_config(other.path), ScriptedAnalyst).__enter__()
