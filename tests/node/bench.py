"""The node's parts with no threads, processes or sockets, stepped by hand under a scripted clock.

The queue, its files and the messages are real. The destinations are models of what such systems keep.
"""

import copy
import json
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import parse_qs

import hl7
import numpy as np
from pydicom import uid

from radcarve.api.outcome import Setup
from radcarve.export.dicom.objects import encode
from radcarve.net.exchange import Refused, Unavailable, Unconfirmed
from radcarve.node import analysis, delivery
from radcarve.node.analyst import Analyst
from radcarve.node.config import NodeConfig
from radcarve.node.monitoring import Metrics
from radcarve.node.outbox import Outbox
from radcarve.node.receiver import Storage
from radcarve.node.records import Records
from radcarve.node.shadow import ShadowFolder
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies
from radcarve.node.upgrade import finish_upgrade
from radcarve.report.record import Finding, Sentence
from tests.audit.sites import read_records
from tests.export.reports import MODEL, make_report
from tests.node.peers import make_image

DESTINATIONS = {
    "pacs": {"protocol": "c-store", "ae_title": "PACS", "host": "pacs", "port": 1, "honours_rejection_notes": True},
    "ris": {"protocol": "mllp", "host": "ris", "port": 1},
    "ehr": {"protocol": "fhir", "url": "https://ehr"},
}
FINDINGS = ("pneumothorax", "edema", "cardiomegaly", "atelectasis", "fracture", "scarring", "kyphosis", "mass")
DAY = 86400


class Killed(BaseException):
    """The node's process ends here."""


def film(number, patient="A", study=1, pixels=None, **attributes):
    """An image of today, whose draft states the finding FINDINGS[number], or FINDINGS[pixels]."""
    shade = number if pixels is None else pixels
    content = (np.arange(128 * 128).reshape(128, 128) * (shade + 1) % 4096).astype(np.uint16)
    tags = {
        "SOPInstanceUID": f"2.25.1{number}0",
        "SeriesInstanceUID": f"2.25.1{number}1",
        "StudyInstanceUID": f"2.25.{study}2",
        "AccessionNumber": f"ACC{study}",
        "PatientID": patient,
        "StudyDate": f"{datetime.now():%Y%m%d}",
        "ImageComments": FINDINGS[shade],
        "SeriesNumber": number,
    }
    return make_image(content, **tags | attributes)


class OneFinding(Analyst):
    """States the finding in an image's ImageComments. It draws no picture, which would take most of the time."""

    version = MODEL.version

    def load_model(self):
        return Setup(model=MODEL.model_copy(update={"version": self.version}))

    def report(self, radiograph):
        name = radiograph.header.ImageComments
        stated = {"findings": [Finding(name=name, status="present", probability=0.9)], "warnings": ()}
        stated["model"] = self.load_model().model
        return make_report(radiograph, sentences=[Sentence(text=f"There is {name}.", units=(1,))], **stated)

    def draft(self, roles, earlier):
        return super().draft(set(roles) - {"sc", "sr"}, earlier)


class InProcess:
    pid = 1

    def __init__(self, module):
        self.before_draft = lambda: None

    def ask(self, method, *arguments, **_):
        if method == "start":
            self._analyst, arguments = arguments[0], ()
        if method == "draft":
            self.before_draft()
        return getattr(self._analyst, method)(*arguments)

    def stop(self):
        pass


class Peer:
    """`fault` is None, "down", "refuses", or what follows its storing: "loses the answer" or "kills the node"."""

    def __init__(self):
        self.fault, self.received = None, []

    def send(self, item):
        if self.fault == "refuses":
            raise Refused("scripted")
        self.store(item)
        if self.fault == "loses the answer":
            raise Unconfirmed("scripted")
        if self.fault == "kills the node":
            self.fault = None
            raise Killed


class IocmPacs(Peer):
    """Like dcm4chee, it hides what a note rejects, and refuses that object from then on."""

    def __init__(self):
        super().__init__()
        self.shown, self.rejected = {}, set()

    def store(self, dataset):
        if dataset.SOPInstanceUID in self.rejected:
            raise Refused("rejected earlier")
        self.received.append(dataset)
        if dataset.SOPClassUID != uid.KeyObjectSelectionDocumentStorage:
            self.shown[dataset.SOPInstanceUID] = dataset
            return
        for item in dataset.ContentSequence:
            self.rejected.add(named := item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID)
            assert self.shown.pop(named, dataset).PatientID == dataset.PatientID


class Ris(Peer):
    """It drops a repeated control id. `by_order` has the last message for each accession, whoever its patient."""

    def __init__(self):
        super().__init__()
        self.by_study, self.by_order = {}, {}

    def store(self, content):
        oru = hl7.parse(content)
        rows = [[str(field) for field in segment] for segment in oru.segments("OBX")]
        message = SimpleNamespace(
            id=oru["MSH.F10"],
            patient=oru["PID.F3"],
            text="\n".join(row[5] for row in rows if row[2] == "TX"),
            withdrawn=rows[0][11] == "W",
        )
        assert oru["OBR.F25"] == "R"
        if message.id not in [each.id for each in self.received]:
            self.received.append(message)
            self.by_study[message.patient, oru["OBR.F18"]] = self.by_order[oru["OBR.F18"]] = message


class FhirServer(Peer):
    """It takes conditional creates and conditional updates."""

    def __init__(self):
        super().__init__()
        self.resources = {}

    def store(self, content):
        self.received.append(bundle := json.loads(content))
        for entry in bundle["entry"]:
            request, resource = entry["request"], entry["resource"]
            [key] = parse_qs(request.get("ifNoneExist") or request["url"].partition("?")[2])["identifier"]
            if request["method"] == "PUT" or key not in self.resources:
                self.resources[key] = resource

    def standing(self, kind):
        held = self.resources.values()
        return [each for each in held if each["resourceType"] == kind and each["status"] != "entered-in-error"]


class Bench:
    def __init__(self, folder, monkeypatch, **settings):
        self.pacs, self.ris, self.ehr = self.peers = IocmPacs(), Ris(), FhirServer()
        self.now, self.folder, self.spool = datetime.now(UTC).timestamp(), folder, None
        self.settings = {"schema_version": 1, "destinations": copy.deepcopy(DESTINATIONS)}
        self.settings |= {"queue": {"folder": folder, "min_free_mb": 0}, "results": {"send": "narrative"}}
        self.child = InProcess(None)
        monkeypatch.setattr(analysis, "Child", lambda module: self.child)
        monkeypatch.setattr(delivery, "connect", self._connect)
        monkeypatch.setattr(delivery, "OVERTAKE_SECONDS", 600)
        self.start(**settings)

    def wall(self):
        return self.now

    steady = wall

    def start(self, analyst=OneFinding, **sections):
        """Also a restart, which drops all that is in memory."""
        self.close()
        for name, value in sections.items():
            self.settings[name] = self.settings.get(name, {}) | value if isinstance(value, dict) else value
        self.config = config = NodeConfig.model_validate(self.settings)
        self.spool = spool = Spool(config.queue, self)
        spool.claim()
        metrics, self.studies = Metrics(spool), Studies(config, spool, Records(config.queue))
        finish_upgrade(spool, self.studies)
        self.storage, self.shadow = Storage(spool, self.studies, metrics), ShadowFolder(config, spool, self.studies)
        never = SimpleNamespace(is_set=lambda: False)
        self.analysis = analysis.Analysis(config, spool, self.studies, metrics, never, analyst)
        names = () if config.shadow else config.routes
        self.dispatchers = [delivery.Dispatcher(config, name, spool, self.studies, metrics) for name in names]

    def close(self):
        if self.spool:
            for dispatcher in self.dispatchers:
                dispatcher.close(0)
            self.spool.close()

    def receive(self, *datasets):
        for dataset in datasets:
            assert self.storage.answer(encode(dataset), "MODALITY").Status == 0

    def work(self, seconds=0):
        """Analyse all that waits, let time pass, and deliver all that is due."""
        try:
            while self.analysis.step():
                pass
            self.now += seconds
            for dispatcher in self.dispatchers:
                while dispatcher.step():
                    pass
            self.spool.purge()
        except Killed:
            self.start()

    def send(self, *datasets):
        """Receive, and work until the quiet time is over."""
        self.receive(*datasets)
        self.work(31)

    def drain(self):
        for _ in range(10):
            self.work(301)
            if not self.spool.count("received") and not any(self.count(name) for name in self.config.routes):
                return
        raise AssertionError("something still waits")

    def count(self, name, state="waiting"):
        return Outbox(self.spool).count(name, state)

    def records(self):
        return read_records(self.folder)

    @contextmanager
    def _connect(self, destination, title, objects):
        peer = {"dicom": self.pacs, "hl7": self.ris, "fhir": self.ehr}[destination.format]
        if peer.fault == "down":
            raise Unavailable("scripted")
        yield peer.send


def stated_in(text):
    """The findings that a text names anywhere, as when it quotes another draft."""
    with suppress(AttributeError):
        text = text.decode()
    return {name for name in FINDINGS if f"There is {name}" in text or f"states: {name}" in text}
