"""Images, a PACS and node processes for the node's tests and benchmark. All on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache

import numpy as np
import requests
import yaml
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from pydicom import Dataset, dcmread, uid
from pydicom.data import get_testdata_file
from pydicom.dataset import FileMetaDataset
from pynetdicom import AE, evt
from pynetdicom.sop_class import Verification

PATIENT_NAME = "Synthetic^Testpatient"
PATIENT_ID = "SYNTHETIC-4711"
LOOPBACK = "127.0.0.1"
_given_ports = set()


def free_port():
    """Below the range of outgoing connections, one of which could take it while its server is down."""
    for port in range(20000 + os.getpid() % 100 * 100, 32000):
        with socket.socket() as probe, suppress(OSError):
            if port not in _given_ports:
                probe.bind((LOOPBACK, port))
                _given_ports.add(port)
                return port
    raise RuntimeError("no free port")


def wait_for(condition, seconds=240, pause=0.1):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if result := condition():
                return result
        time.sleep(pause)
    raise TimeoutError(f"still not true after {seconds} s")


def get(port, path):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(f"http://{LOOPBACK}:{port}{path}", timeout=120)


@cache
def chest(side=256):
    """pydicom-data's RG1 as displayed, in 12 bits."""
    stored = dcmread(get_testdata_file("RG1_UNCR.dcm", download=False)).pixel_array.astype(np.float32)
    small = np.asarray(Image.fromarray(stored).resize((side * 1841 // 1955, side), Image.Resampling.BOX))
    return ((small.max() - small) / np.ptp(small) * 4095).astype(np.uint16)


def make_image(pixels=None, **attributes):
    """A PA chest in a study of its own."""
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    image.set_pixel_data(chest() if pixels is None else pixels, "MONOCHROME2", 12)
    defaults = {
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": uid.generate_uid(),
        "PatientName": PATIENT_NAME,
        "PatientID": PATIENT_ID,
        "StudyDate": "20200101",
        "Modality": "CR",
        "BodyPartExamined": "CHEST",
        "ViewPosition": "PA",
    }
    image.update(defaults | attributes)
    return image


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def make_note(*images, title="113037"):
    """A Key Object Selection in the first image's study. By default it rejects the images for patient safety."""
    references = [item(ReferencedSOPClassUID=i.SOPClassUID, ReferencedSOPInstanceUID=i.SOPInstanceUID) for i in images]
    study = {"StudyInstanceUID": images[0].StudyInstanceUID}
    series = item(SeriesInstanceUID=images[0].SeriesInstanceUID, ReferencedSOPSequence=references)
    note = item(
        **study,
        SOPClassUID=uid.KeyObjectSelectionDocumentStorage,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID=uid.generate_uid(),
        PatientID=images[0].PatientID,
        Modality="KO",
        ConceptNameCodeSequence=[item(CodeValue=title, CodingSchemeDesignator="DCM", CodeMeaning="A title")],
        CurrentRequestedProcedureEvidenceSequence=[item(**study, ReferencedSeriesSequence=[series])],
        ContentSequence=[item(ValueType="IMAGE", ReferencedSOPSequence=[each]) for each in references],
    )
    note.file_meta = FileMetaDataset()
    note.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return note


def save(image, path):
    image.save_as(path, enforce_file_format=True)
    return path


def storescu(port, *files, options=(), called="RADCARVE"):
    command = ["storescu", "--verbose", "--call", called, *options, LOOPBACK, str(port), *map(str, files)]
    # pynetdicom installs a program of the same name.
    path = os.pathsep.join(part for part in os.get_exec_path() if not part.startswith(sys.prefix))
    environment = {**os.environ, "PATH": path, "TCP_NODELAY": "1"}
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)


def echo(site, **options):
    """The status of a C-ECHO, or else why there was none."""
    association = site.associate([(Verification,)], **options)
    if not association.is_established:
        return association.acceptor.primitive.reason_str if association.is_rejected else "no association"
    try:
        return association.send_c_echo().Status
    finally:
        association.release()


class ThreadedPeer:
    """A socketserver in a thread, behind TLS if it has `_tls`."""

    def serve(self, server):
        self._server = server
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._server = None


class Pacs:
    """A storage SCP that records every object it accepts, repeats included.

    `answer` gives each one's status, or "abort".
    """

    CLASSES = (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage, uid.KeyObjectSelectionDocumentStorage)

    def __init__(self):
        self.port, self.received, self.answer, self._server = free_port(), [], lambda dataset: 0, None
        self.settings = {"protocol": "c-store", "ae_title": "PACS", "host": LOOPBACK, "port": self.port}

    def start(self, classes=CLASSES, syntax=uid.ExplicitVRLittleEndian, tls=None, version="PACS_1"):
        entity = AE("PACS")
        entity.implementation_version_name = version
        entity.require_called_aet = True
        for sop_class in classes:
            entity.add_supported_context(sop_class, syntax)
        handlers = [(evt.EVT_C_STORE, self._store)]
        self._server = entity.start_server((LOOPBACK, self.port), block=False, ssl_context=tls, evt_handlers=handlers)

    def stop(self):
        if self._server:
            self._server.ae.shutdown()
        self._server = None

    def series(self, image):
        """The series numbers of what arrived for an image's study."""
        return sorted(item.SeriesNumber for item in self.received if item.StudyInstanceUID == image.StudyInstanceUID)

    def _store(self, event):
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        status = self.answer(dataset)
        if status == "abort":
            event.assoc.abort()
            return 0xC000
        if status == 0 or status >> 12 == 0xB:
            self.received.append(dataset)
        return status


class Site:
    """A node's config file, and the view of that node from outside."""

    def __init__(self, folder, **sections):
        self.folder, self.port, self.http_port = folder, free_port(), free_port()
        self.queue, self.path = folder / "queue", folder / "node.yaml"
        self.settings = {
            "schema_version": 1,
            "queue": {"folder": "queue", "min_free_mb": 0},
            "listen": {"port": self.port},
            "monitoring": {"port": self.http_port},
            # So that results arrive in order, however slow the machine is.
            "delivery": {"max_connections": 1, "quiet_seconds": 0, "max_age_days": 36500},
            "retry": {"first_seconds": 0.1, "max_seconds": 0.4},
        }
        self.configure(**sections)

    def configure(self, **sections):
        for name, value in sections.items():
            self.settings[name] = self.settings.get(name, {}) | value if isinstance(value, dict) else value
        self.path.write_text(yaml.safe_dump(json.loads(json.dumps(self.settings, default=str))))

    def launch(self, program=("-m", "radcarve"), **options):
        """`radcarve serve` in a process group of its own, once it listens. It logs to node.log."""
        with (self.folder / "node.log").open("a") as log:
            command = [sys.executable, *program, "serve", str(self.path)]
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)
        try:
            wait_for(lambda: process.poll() is not None or self.problems() is not None)
            assert process.poll() is None, self.log()
        except BaseException:
            process.kill()
            raise
        return process

    def log(self):
        return (self.folder / "node.log").read_text()

    def associate(self, contexts, calling="MODALITY", called="RADCARVE", **options):
        entity = AE(calling)
        entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = 120
        for context in contexts:
            entity.add_requested_context(*context)
        return entity.associate(LOOPBACK, self.port, ae_title=called, **options)

    def send(self, *images, **options):
        """The status of each C-STORE."""
        contexts = {(image.SOPClassUID, image.file_meta.TransferSyntaxUID) for image in images}
        association = self.associate(contexts, **options)
        try:
            statuses = []
            for image in images:
                # pynetdicom takes its reactor for paused until that thread has run, and may then lose an answer to it.
                while association.is_established and association._is_paused:
                    time.sleep(0.001)
                statuses.append(association.send_c_store(image).get("Status"))
            return statuses
        finally:
            association.release()

    def problems(self):
        answer = get(self.http_port, "/health")
        assert answer.status_code == (503 if answer.json()["problems"] else 200)
        return answer.json()["problems"]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(get(self.http_port, "/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == f"radcarve_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def drain(self, seconds=240):
        wait_for(lambda: self.metric("queue_oldest_seconds") == 0, seconds)
