"""All of the MAP that needs no container engine. image_check.py builds and runs the image itself."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from pydicom import dcmread

from monai_app.map import context, tools
from monai_app.map.__main__ import main
from monai_app.map.manifests import ENVIRONMENT
from radcarve import RadCarveError, __version__
from radcarve.models.pretrained import Backbone
from tests.conftest import ROOT
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import LOOPBACK, Site, chest, make_image, save, wait_for

EXAMPLES = ROOT / "examples"
PLACES = {
    "app": "opt/holoscan/app",
    "models": "opt/holoscan/models",
    "docs": "opt/holoscan/docs",
    "app.json": "etc/holoscan/app.json",
    "pkg.json": "etc/holoscan/pkg.json",
    "app.yaml": "var/holoscan/app.yaml",
}
RELEASES = {
    "4.2.0": {
        "holoscan": {
            "debian-version": "4.2.0.1-1",
            "wheel-version": "4.2.0",
            "base-images": {"dgpu": "base"},
            "build-images": {"dgpu": {"x64-workstation": "build"}, "igpu": {}, "cpu": {"x64-workstation": "build"}},
        },
        "health-probes": {},
    }
}


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    umask = os.umask(0o077)
    try:
        return context.stage(tmp_path_factory.mktemp("map"))
    finally:
        os.umask(umask)


@pytest.fixture
def root(staged, tmp_path):
    """The image's file system, as links."""
    for name, place in PLACES.items():
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / place).symlink_to(staged.folder / name)
    return tmp_path


def fake_program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def test_the_manifests_the_labels_and_the_containerfile_agree(staged):
    app, package = (json.loads((staged.folder / name).read_text()) for name in ("app.json", "pkg.json"))
    assert app["version"] == package["version"] == staged.labels["org.opencontainers.image.version"] == __version__
    assert f'"radcarve:{__version__}"' in (EXAMPLES / "workflow.json").read_text()
    assert dict(re.findall(r"(HOLOSCAN_\w+)=(\S+)", (staged.folder / "Containerfile").read_text())) == ENVIRONMENT
    for text in (staged.labels["org.opencontainers.image.description"], (staged.folder / "docs/NOTICE").read_text()):
        assert "non-commercial research" in text
    assert [path for path in staged.folder.rglob("*") if not path.stat().st_mode & 0o004] == []


@pytest.fixture
def entry_point(staged, root):
    """The entry point's command and the image's environment, with this Python and an empty Hugging Face cache."""
    (root / PLACES["app.json"]).unlink()
    command = json.dumps([sys.executable, str(staged.folder / "app")])
    (root / PLACES["app.json"]).write_text(json.dumps({"command": command}))
    (root / "var/holoscan/tools").write_bytes((staged.folder / "tools").read_bytes())
    settings = {
        "HF_HOME": str(root / "empty"),
        "HF_HUB_OFFLINE": "1",
        "HOLOSCAN_MODEL_PATH": str(root / PLACES["models"]),
    }
    return [sys.executable, root / "var/holoscan/tools"], os.environ | settings


def test_the_staged_application_reports_offline_and_its_exit_code_is_the_entry_points(entry_point, root):
    (root / "in").mkdir()
    save(make_image(chest(512)), root / "in" / "good.dcm")
    save(make_image(chest() * 0), root / "in" / "blank.dcm")
    [task] = [task for task in json.loads((EXAMPLES / "workflow.json").read_text())["tasks"] if "args" in task]
    assert f"USER {task['args']['user']}\n" in (ROOT / "monai_app/map/Containerfile").read_text()
    command, environment = entry_point
    environment["RADCARVE_FORMATS"] = task["args"]["env_RADCARVE_FORMATS"]
    arguments = [*command, "-i", "in", "-o", "out"]
    ran = subprocess.run(arguments, cwd=root, env=environment, capture_output=True, text=True)
    assert ran.returncode == 1, ran.stderr
    summary = json.loads((root / "out" / "summary.json").read_text())
    assert {item["source"]: item["status"] for item in summary["inputs"]} == {
        "blank.dcm": "failed",
        "good.dcm": "reported",
    }
    assert "non-commercial research" in ran.stderr
    assert sorted(dcmread(path).SeriesNumber for path in root.glob("out/*/*.dcm")) == [9001, 9002, 9003, 9004]


def test_the_staged_node_serves_orthanc_as_the_compose_example_sets_them_up(entry_point, root, staged, program):
    """The example's own files, with loopback in place of the containers' network and volumes."""
    program(PROGRAM)
    example = EXAMPLES / "compose"
    service = yaml.safe_load((example / "compose.yaml").read_text())["services"]["radcarve"]
    assert (service["image"], service["command"][0]) == (f"radcarve:{__version__}", "serve")
    settings, site = json.loads((example / "orthanc.json").read_text()), Site(root)
    settings["DicomModalities"]["radcarve"][1:] = LOOPBACK, site.port
    settings |= {"LuaScripts": [str(example / "route.lua")], "AuthenticationEnabled": False}
    command, environment = entry_point
    with private_network(), Orthanc(root / "orthanc", **settings) as orthanc:
        site.settings = yaml.safe_load((example / "node.yaml").read_text())
        site.configure(
            queue={"folder": "queue", "min_free_mb": 0},
            listen={"host": LOOPBACK, "port": site.port},
            monitoring={"host": LOOPBACK, "port": site.http_port},
            destination={"host": LOOPBACK, "port": orthanc.port},
        )
        node = site.launch(command[1:], cwd=root, env=environment)
        try:
            assert psutil.Process(node.pid).environ()["PYTHONPATH"] == str(staged.folder / "app")
            subprocess.run([sys.executable, "-c", service["healthcheck"]["test"][-1].replace("11112", str(site.port))])
            orthanc.upload(make_image(chest(512), SeriesNumber=1))
            wait_for(lambda: node.poll() is not None or len(orthanc.instances()) == 4, pause=0.5)
            assert [series for _, series, _ in orthanc.instances()] == [1, 9001, 9002, 9003], site.log()
            assert (site.problems(), site.metric("probes_total")) == ([], 1)
        finally:
            node.terminate()
        assert node.wait(120) == 0
    assert "non-commercial research" in site.log()


def test_show_and_extract(root, capsys):
    assert tools.main(["show", "pkg"], root) == 0
    assert json.loads(capsys.readouterr().out)["models"] == {"radcarve": "/opt/holoscan/models/radcarve"}
    assert tools.main(["shwo"], root) == tools.main(["extract"], root) == 2
    export = root / "var/run/holoscan/export"
    for part in ("config", "docs"):
        (export / part).mkdir(parents=True)
    assert tools.main(["extract"], root) == 0
    names = {path.relative_to(export).as_posix() for path in export.glob("*/*")}
    assert names == {
        "config/app.json",
        "config/pkg.json",
        "config/app.yaml",
        "docs/LICENSE",
        "docs/NOTICE",
        "docs/README.md",
    }


def test_the_official_packager_gets_as_far_as_docker(staged, tmp_path):
    fake_program(tmp_path, "docker", f'echo "$@" >> {tmp_path}/calls; exit 1')
    (tmp_path / "releases.json").write_text(json.dumps(RELEASES))
    command = [
        Path(sys.executable).with_name("monai-deploy"),
        "package",
        staged.folder / "app",
        "-c",
        ROOT / "app.yaml",
    ]
    command += ["-m", staged.folder / "models", "-t", "radcarve:test", "--platform", "x86_64", "-l", "DEBUG"]
    command += ["--source", tmp_path / "releases.json"]
    settings = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
    ran = subprocess.run(
        command, cwd=tmp_path, env=settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert 'LABEL org.opencontainers.image.title="RadCarve"' in ran.stdout
    assert "buildx" in (tmp_path / "calls").read_text()
    for name in ("app.json", "pkg.json"):
        theirs = json.loads(re.search(rf"Begin {name} =+\n(.*?)\n=+ End", ran.stdout, re.DOTALL)[1])
        ours = json.loads((staged.folder / name).read_text())
        shared = theirs.keys() - {"environment"}
        assert {key: ours.get(key) for key in shared} == {key: theirs[key] for key in shared}


def test_the_first_engine_that_answers_builds_with_this_machines_mirror(staged, tmp_path, monkeypatch):
    fake_program(tmp_path, "docker", "exit 1")
    copy_secret = f'for a; do case $a in --secret=id=pip-conf*) /bin/cp "${{a#*src=}}" {tmp_path};; esac; done'
    fake_program(tmp_path, "podman", f'[ $1 = info ] && exit; echo "$@" > {tmp_path}/call; {copy_secret}; exit 7')
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PIP_INDEX_URL", "https://user:secret@mirror.invalid/simple")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "file:///wheels")
    monkeypatch.setattr("monai_app.map.__main__.stage", lambda folder, bundle: staged)
    assert main(["--base", "my-base", "--", "--no-cache"]) == 7
    call, settings = (tmp_path / "call").read_text(), (tmp_path / "pip.conf").read_text()
    assert all(part in call for part in (f"--tag radcarve:{__version__}", "BASE_IMAGE=my-base", "--no-cache"))
    assert "user:secret" not in call
    assert "index-url = https://user:secret@mirror.invalid/simple" in settings
    assert "file:" not in settings

    (tmp_path / "podman").unlink()
    assert main([]) == 2


def test_staging_overwrites_nothing_of_the_users(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(RadCarveError, match="holds other files"):
        context.stage(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_backbone_outside_the_bundle_is_named(tmp_path):
    (tmp_path / "bundle").mkdir()
    with pytest.raises(RadCarveError, match="which the image will not have"):
        context._stage_model(tmp_path / "staged", tmp_path / "bundle", Backbone(source=str(tmp_path)))
