"""`radcarve report --ray`, on a local cluster of two workers."""

import json
import os
import shutil
import subprocess
import sys

import psutil

from radcarve.cli import main
from tests.node.orthanc import private_network
from tests.node.peers import chest, make_image, save, wait_for
from tests.tiny import tiny_bundle


def results(folder):
    files = {path.relative_to(folder): path for path in folder.glob("*/*")}
    return {name: path.suffix == ".dcm" or path.read_bytes() for name, path in files.items()}


def test_a_killed_worker_costs_nothing_and_the_outputs_are_a_plain_runs(tmp_path):
    (films := tmp_path / "films").mkdir()
    for index in range(24):
        save(make_image(chest(96 + index), SOPInstanceUID=f"1.2.{index}"), films / f"{index:02}.dcm")
    shutil.copy(films / "00.dcm", films / "duplicate")
    save(make_image(SOPInstanceUID="1.2.1"), films / "clash")
    (films / "notes.txt").write_text("no image")
    options = ["report", str(films), "--model", str(tiny_bundle(tmp_path / "model")), "--formats", "json,sr"]
    (tmp_path / "site.yaml").write_text("boxes: abnormal")
    options += ["--site", str(tmp_path / "site.yaml")]
    assert main([*options, "-o", str(tmp_path / "plain")]) == 1
    plain = json.loads((tmp_path / "plain/summary.json").read_text())
    finished = plain["inputs"][5]["outputs"]["json"].split("/")[0]
    shutil.copytree(tmp_path / "plain" / finished, tmp_path / "ray" / finished)
    plain["inputs"][5]["resumed"] = True

    command = [sys.executable, "-m", "radcarve", *options, "-o", tmp_path / "ray", "--ray", "local", "--workers", "2"]
    with private_network(), subprocess.Popen(command, env={**os.environ, "RAY_USAGE_STATS_ENABLED": "0"}) as driver:
        wait_for(lambda: driver.poll() is not None or len(list(tmp_path.glob("ray/*/report.json"))) > 1, pause=0.02)
        children = psutil.Process(driver.pid).children(recursive=True)
        workers = [child for child in children if "MapWorker" in " ".join(child.cmdline())]
        workers[0].kill()
        unwritten = 24 - len(list(tmp_path.glob("ray/*/report.json")))
        assert driver.wait(600) == 1
    assert len(workers) == 2 and unwritten > 8
    assert json.loads((tmp_path / "ray/summary.json").read_text()) == plain
    assert results(tmp_path / "ray") == results(tmp_path / "plain")
