import os
import subprocess
import sys

import torch

from tests.conftest import ROOT
from tests.node.orthanc import private_network
from tests.node.peers import LOOPBACK, free_port
from tests.training.engine import two_processes


def torchrun(*arguments, **environment):
    launch = ["--nproc-per-node=2", f"--master-addr={LOOPBACK}", f"--master-port={free_port()}"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", **environment}
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "-m", *arguments]
    with private_network():
        subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=900)


def test_two_processes_take_the_step_of_one_and_validate_each_image_once(tmp_path):
    gradients, _ = two_processes.run(tmp_path / "one")
    torchrun("tests.training.engine.two_processes", tmp_path)
    for process in (0, 1):
        theirs, seen = torch.load(tmp_path / f"{process}.pt")
        assert len(theirs) == len(two_processes.BATCHES)
        torch.testing.assert_close(theirs, gradients, rtol=1e-3, atol=1e-5)
        assert seen == [(image, image % 2) for image in range(two_processes.IMAGES)]
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == 1
