"""`make test-map`: builds the whole image with Buildah on a debootstrap base, and runs it on real DICOM.

It needs root and about 30 GB, so its name keeps it out of the ordinary run. All that it makes is under
build/map-check, and is removed at the end. MAP_OPTIONS is passed on to the build.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from pydicom import dcmread
from pydicom.data import get_testdata_file

from radcarve import __version__
from tests.conftest import ROOT
from tests.node.orthanc import private_network
from tests.node.peers import chest, make_image, save, wait_for

WORK = ROOT / "build" / "map-check"
IMAGE = f"localhost/radcarve:{__version__}"
# These two work inside a container too, where overlay mounts and OCI runtimes often do not.
ENVIRONMENT = os.environ | {"CONTAINERS_STORAGE_CONF": str(WORK / "storage.conf"), "BUILDAH_ISOLATION": "chroot"}
STORAGE = f'[storage]\ndriver = "vfs"\ngraphroot = "{WORK}/storage"\nrunroot = "{WORK}/run"\n'


def buildah(*arguments):
    ran = subprocess.run(["buildah", *arguments], env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True)
    return ran.stdout.strip()


@pytest.fixture(scope="module")
def image():
    """The image's OCI config, and a container of it."""
    assert os.geteuid() == 0, "debootstrap needs root"
    for program in ("buildah", "debootstrap"):
        assert shutil.which(program), f"{program} is not installed"
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    (WORK / "storage.conf").write_text(STORAGE)
    try:
        base = buildah("from", "scratch")
        subprocess.run(["debootstrap", "--variant=minbase", "bookworm", buildah("mount", base)], check=True)
        buildah("commit", "--rm", base, "localhost/base")
        command = [sys.executable, "-m", "monai_app.map", "--engine=buildah", "--base=localhost/base", f"--tag={IMAGE}"]
        command += [f"--context={WORK}/context", "--", *shlex.split(os.environ.get("MAP_OPTIONS", ""))]
        subprocess.run(command, env=ENVIRONMENT, check=True)
        print(buildah("images"))
        yield json.loads(buildah("inspect", "--type=image", IMAGE))["OCIv1"]["config"], buildah("from", IMAGE)
    finally:
        shutil.rmtree(WORK)


@pytest.fixture
def start(image, tmp_path):
    """Starts the container as its own user, with only loopback, `in` mounted read-only and `out` to write to."""
    config, container = image
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o777)

    def start(*arguments, entry_point=config["Entrypoint"], out="/var/holoscan/output"):
        mounts = [f"--volume={tmp_path}/in:/var/holoscan/input:ro", f"--volume={tmp_path}/out:{out}"]
        command = ["buildah", "run", *mounts, container, "--", *entry_point, *arguments]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        with private_network():
            return subprocess.Popen(command, env=ENVIRONMENT, **streams)

    return start


def summary(tmp_path):
    return json.loads((tmp_path / "out" / "summary.json").read_text())


def test_it_reports_real_dicom_as_the_checkout_does(start, tmp_path, sample, starter):
    shutil.copy(sample, tmp_path / "in" / "chest.dcm")
    shutil.copy(get_testdata_file("693_J2KR.dcm", download=False), tmp_path / "in" / "ct.dcm")
    assert start().wait() == 0
    reported, skipped = summary(tmp_path)["inputs"]
    assert (reported["status"], skipped["status"]) == ("reported", "skipped")
    outputs = {name: tmp_path / "out" / path for name, path in reported["outputs"].items()}
    report = json.loads(outputs["json"].read_text())
    assert (report["text"], report["model"]["sha256"]) == (starter.report(sample).text, starter.info.sha256)
    assert {dcmread(outputs[role]).StudyInstanceUID for role in ("sr", "narrative", "sc")} == {
        dcmread(sample).StudyInstanceUID
    }
    assert outputs["sr"].stat().st_uid == 1000


def test_a_failure_is_the_containers_exit_code(start, tmp_path, sample):
    (tmp_path / "in" / "cut.dcm").write_bytes(sample.read_bytes()[:100_000])
    assert start().wait() == 1
    assert [item["reason"] for item in summary(tmp_path)["inputs"]] == ["truncated"]
    assert start("-i", "/nowhere").wait() == 2
    assert start(entry_point=["env", "RADCARVE_FORMATS=sr,not_analysed", "/var/holoscan/tools"]).wait() == 1
    assert [dcmread(path).SeriesNumber for path in tmp_path.glob("out/*/*.dcm")] == [9004]


def test_sigterm_leaves_a_true_summary(start, tmp_path):
    for index in range(60):
        save(make_image(chest(512)), tmp_path / "in" / f"{index}.dcm")
    container = start()
    wait_for(lambda: any(tmp_path.glob("out/*/report.json")), 600)
    children = psutil.Process(container.pid).children(recursive=True)
    next(child for child in children if child.cmdline() == ["python3", "/opt/holoscan/app"]).terminate()
    assert container.wait() == 128 + signal.SIGTERM
    assert summary(tmp_path)["complete"] is False


def test_it_runs_the_node_as_its_own_user(start, tmp_path, sample):
    """The container has only loopback, so a script inside it plays the modality."""
    shutil.copy(sample, tmp_path / "in" / "chest.dcm")
    config = "schema_version: 1\nshadow: true\nqueue: {folder: /var/lib/radcarve/queue, min_free_mb: 0}\n"
    (tmp_path / "in" / "node.yaml").write_text(config)
    script = """
/var/holoscan/tools serve input/node.yaml & node=$!
for attempt in $(seq 60); do
    ls /var/lib/radcarve/queue/shadow/*.report.json 2>/dev/null && break
    python3 -m pynetdicom storescu -cx -aec RADCARVE 127.0.0.1 11112 input/chest.dcm; sleep 10
done
kill $node; wait $node
"""
    container = start("-c", script, entry_point=["sh"])
    assert ".report.json" in container.communicate()[0]
    assert container.returncode == 0


def test_the_runs_above_were_confined_and_torch_can_use_cuda(start):
    script = """
import json, os, socket, torch
folders = ("/var/holoscan/input", "/opt/holoscan/app", "/opt/holoscan/models")
writable = [path for path in folders if os.access(path, os.W_OK)]
mounts = ("/etc/pip.conf", "/run/secrets/pip-cert")
secrets = [path for path in mounts if os.path.isfile(path) and os.path.getsize(path)]
print(json.dumps([os.getuid(), [name for _, name in socket.if_nameindex()], writable, secrets, torch.version.cuda]))
"""
    user, interfaces, writable, secrets, cuda = json.loads(
        start("-c", script, entry_point=["python3"]).communicate()[0]
    )
    assert (user, writable, secrets) == (1000, [], [])
    assert "lo" in interfaces
    assert not set(interfaces) & {name for name, state in psutil.net_if_stats().items() if state.isup and name != "lo"}
    assert cuda


def test_it_has_the_kernels_on_torchs_own_threads(start):
    script = """
import sys
sys.path.insert(0, "/opt/holoscan/app")
from radcarve.runtime.native import kernels
print(kernels is not None, len({line.split()[-1] for line in open("/proc/self/maps") if "libgomp.so.1" in line}))
"""
    assert start("-c", script, entry_point=["python3"]).communicate()[0].split() == ["True", "1"]


def test_it_describes_itself(image, start, tmp_path):
    labels = image[0]["Labels"]
    assert "non-commercial research" in labels["org.opencontainers.image.description"]
    shown = json.loads(start("show").communicate()[0])
    assert shown["app"]["version"] == labels["org.opencontainers.image.version"]
    # /var/run links to /run, and Buildah 1.28's chroot isolation would follow that link on the host.
    assert start("extract", out="/run/holoscan/export").wait() == 0
    assert json.loads((tmp_path / "out/config/pkg.json").read_text()) == shown["pkg"]
    for path in ("app/__main__.py", "docs/NOTICE", "models/radcarve/LICENSE"):
        assert (tmp_path / "out" / path).is_file()
