"""Where radiologists write: hl7apy's MLLP server as the RIS, and Medplum's FHIR server as the EHR. Both on loopback."""

import os
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from hl7apy.core import Message
from hl7apy.mllp import AbstractHandler, MLLPServer
from hl7apy.parser import parse_message

from tests.conftest import ROOT
from tests.node.peers import LOOPBACK, ThreadedPeer, free_port, get

MEDPLUM_VERSION = "4.5.2"


class Ris(ThreadedPeer):
    """Records every message that it accepts, repeats included. `answer` gives each one's acknowledgement code."""

    def __init__(self, tls=None):
        self.port, self.received, self.answer = free_port(), [], lambda message: "AA"
        self._tls, self._server = tls, None
        self.settings = {"protocol": "mllp", "host": LOOPBACK, "port": self.port}

    def start(self):
        ris = self

        class Handler(AbstractHandler):
            def reply(self):
                message, reply = (
                    parse_message(self.incoming_message, find_groups=False),
                    Message("ACK", version="2.5.1"),
                )
                reply.msh.msh_9 = "ACK^R01^ACK"
                reply.msa.msa_1 = code = ris.answer(message)
                reply.msa.msa_2 = message.msh.msh_10.value
                if code == "AA":
                    ris.received.append(message)
                return reply.to_mllp()

        return self.serve(MLLPServer(LOOPBACK, self.port, {"ORU^R01^ORU_R01": (Handler,)}))

    def about(self, accession):
        """The text of each message about the exam."""
        return [text for message in self.received if accession in (text := message.to_er7())]


class Ehr:
    """A context manager. The server takes no connection until `start`, and keeps what it holds through a `stop`."""

    def __init__(self):
        self.port = free_port()
        self.settings = {"protocol": "fhir", "url": f"http://{LOOPBACK}:{self.port}/fhir"}

    def __enter__(self):
        command = ["node", Path(__file__).with_name("medplum.cjs"), str(self.port)]
        environment = {**os.environ, "NODE_PATH": str(install_medplum())}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(command, **pipes, text=True, env=environment)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def start(self):
        self._order("start")

    def stop(self):
        self._order("stop")

    def held(self, kind, **search):
        """Every resource of a type that the search finds."""
        answer = get(self.port, f"/fhir/{kind}?{urlencode({'_count': 100000} | search)}")
        answer.raise_for_status()
        return [entry["resource"] for entry in answer.json().get("entry", ())]

    def _order(self, order):
        print(order, file=self._process.stdin, flush=True)
        assert self._process.stdout.readline().strip() == order


def install_medplum():
    """Its packages from npm, kept under build/."""
    folder = ROOT / "build" / f"medplum-{MEDPLUM_VERSION}"
    if not folder.is_dir():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            packages = [f"@medplum/{name}@{MEDPLUM_VERSION}" for name in ("core", "definitions", "fhir-router")]
            command = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", scratch, *packages]
            subprocess.run(command, check=True)
            (Path(scratch) / "node_modules").rename(folder)
    return folder
