"""`radcarve serve` as a process: signals, restarts and its log."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import yaml
from pydicom import uid

from radcarve.cli import main
from radcarve.node.analyst import Analyst
from radcarve.node.config import read_config
from tests.conftest import ROOT
from tests.export.checks import texts
from tests.node.peers import LOOPBACK, PATIENT_ID, chest, get, make_image, save, storescu, wait_for
from tests.tiny import tiny_bundle

REPORTED = [9001, 9002, 9003]


@pytest.fixture(autouse=True)
def importable_tests(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kill_9_while_receiving_analysing_or_delivering_loses_nothing(site, pacs, launch, program, tmp_path):
    program("storescu")
    images = [make_image() for _ in range(30)]
    files = [save(image, tmp_path / f"{index}.dcm") for index, image in enumerate(images)]

    node = launch()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(storescu, site.port, *files)
        wait_for(lambda: len(list(site.queue.glob("images/*.dcm"))) > 4, pause=0.002)
        node.kill()
    acknowledged = images[: sending.result().stdout.count("Response (Success)")]
    assert len(acknowledged) >= 4
    node.wait()

    node = launch()
    wait_for(lambda: any(site.queue.glob("results/*.dcm")), pause=0.002)
    children = psutil.Process(node.pid).children(recursive=True)
    node.kill()
    node.wait()
    wait_for(lambda: all(map(has_ended, children)))

    node = launch()

    def kill_before_answering_the_second(dataset):
        if len(pacs.received) == 1:
            node.kill()
            node.wait()
        return 0

    pacs.answer = kill_before_answering_the_second
    pacs.start()
    node.wait(240)
    wait_for(lambda: len(pacs.received) == 2)

    launch()
    site.drain()
    distinct = {item.SOPInstanceUID: item for item in pacs.received}.values()
    assert len(pacs.received) == len(distinct) + 1
    pacs.received = list(distinct)
    assert [pacs.series(image) for image in acknowledged] == [REPORTED] * len(acknowledged)


def test_an_image_that_takes_the_whole_node_down_does_not_wedge_the_queue(site, pacs, launch):
    pacs.start()
    bad, good = make_image(ImageComments="crash the node"), make_image()
    node = launch()
    site.send(good, bad)
    for _ in range(3):
        assert node.wait(240) == -signal.SIGKILL
        node = launch()
    site.drain()
    assert (set(pacs.series(good)), pacs.series(bad)) == (set(REPORTED), [9004])


def test_sigterm_stops_at_once_and_the_next_start_goes_on(site, pacs, launch):
    pacs.start()
    node = launch()
    site.send(make_image(ImageComments="hang"))
    wait_for((site.queue / "hanging").exists)
    children = psutil.Process(node.pid).children(recursive=True)
    idle = site.associate([(uid.ComputedRadiographyImageStorage,)])
    with socket.create_connection((LOOPBACK, site.port)) as stalled:
        stalled.sendall(b"\x01\x00\x00")
        os.killpg(node.pid, signal.SIGTERM)
        assert node.wait(50) == 0
    wait_for(lambda: idle.is_aborted and all(map(has_ended, children)))
    assert site.log().rstrip().endswith("stopped; 1 queued for the next start")
    assert "ERROR" not in site.log()

    (site.queue / "hanging").unlink()
    launch()
    wait_for((site.queue / "hanging").exists)


@pytest.mark.filterwarnings("ignore:.*(Invalid value|exceeds the maximum)")
def test_no_patient_data_reaches_the_log_or_the_metrics(site, pacs, launch):
    pacs.answer = lambda dataset: 0xC000 if len(pacs.received) == 1 and "refused a result" not in site.log() else 0
    pacs.start()
    node = launch()
    odd = {"PatientBirthDate": "1931-07-23", "AccessionNumber": "SYNTHETIC-ACCESSION-0815"}
    images = [
        make_image(**odd, SOPInstanceUID="1.2.03.4711"),
        make_image(**odd, ImageComments="raise"),
        make_image(chest() * 0, **odd),
        make_image(**odd, StudyInstanceUID=""),
    ]
    assert site.send(*images) == [0, 0, 0, 0xA900]
    site.drain()
    published = get(site.http_port, "/metrics").text
    node.terminate()
    node.wait()
    for event in ("reported", "unexpected ValueError", "refused a result", "refused an object", "delivered"):
        assert event in site.log()
    uids = [item.value for image in images for item in image if item.keyword.endswith("InstanceUID") and item.value]
    for secret in ("synthetic^", "testpatient", PATIENT_ID, "19310723", *odd.values(), *uids):
        assert secret.lower() not in (site.log() + published).lower()


def test_a_model_that_cannot_be_loaded_ends_the_node(site):
    site.configure(model={"path": "no-such-model"})
    command = [sys.executable, "-m", "radcarve", "serve", site.path]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 2
    assert "radcarve: error: the model cannot be loaded" in ended.stderr
    assert "no-such-model" in ended.stderr


def test_check_prints_every_setting_and_starts_nothing(site, capsys):
    assert main(["serve", "--check", str(site.path)]) == 0
    settings = yaml.safe_load(capsys.readouterr().out)
    assert (settings["listen"]["host"], settings["queue"]["folder"]) == (LOOPBACK, str(site.queue))
    assert not site.queue.exists()


def test_a_site_file_applies_and_a_wrong_one_is_refused_with_its_line(site, capsys, tmp_path):
    (site.folder / "site.yaml").write_text("boxes: all\nnever_state: [pnemothorax]\n")
    site.configure(site="site.yaml", model={"path": tiny_bundle(tmp_path / "tiny")})
    assert main(["serve", "--check", str(site.path)]) == 2
    assert "site.yaml, line 2: 'pnemothorax' is not the name of a finding" in capsys.readouterr().err
    (site.folder / "site.yaml").write_text("never_state: [pneumothorax]\n")
    assert Analyst(read_config(site.path)).start().site.never_state == ("pneumothorax",)


SOURCE = """
import time

class Source:
    name, version, timeout_seconds = "Acme CXR", "2", 4

    def __init__(self, argument):
        if argument:
            raise OSError("no licence file")

    def __call__(self, image):
        if image.header.ImageComments == "hang":
            time.sleep(600)
        return {"edema": 0.9} if image.header.ImageComments == "read" else None
"""


def test_a_finding_source_drafts_and_its_failures_are_not_analysed(
    site, pacs, launch, install_source, capsys, monkeypatch, tmp_path
):
    install_source(SOURCE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"), prepend=os.pathsep)
    site.configure(findings="acme:broken", model={"path": tiny_bundle(tmp_path / "tiny")})
    assert main(["serve", "--check", str(site.path)]) == 2 and "no licence file" in capsys.readouterr().err
    site.configure(findings="acme")
    pacs.start()
    launch(("-m", "radcarve"))
    images = [make_image(ImageComments=each) for each in ("hang", "decline", "read")]
    site.send(*images)
    site.drain()
    assert [pacs.series(each) for each in images] == [[9004], [9004], REPORTED]
    assert [site.metric("images_total", reason=each) for each in ("source-failed", "not-covered")] == [1, 1]
    narrative = " ".join(text for each in pacs.received[2:] for text in texts(each))
    assert "edema" in narrative and "Acme CXR 2" in narrative
