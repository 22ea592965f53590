"""What is sent when, to destinations that choke on some objects. The results are stand-ins, and no analysis runs."""

import threading
import time
from contextlib import ExitStack

import pytest
from pydicom import uid

from radcarve.api.outcome import Outcome, ResultKey
from radcarve.errors import InputRejected
from radcarve.export.dicom.objects import encode
from radcarve.export.messages.message import Message
from radcarve.imaging.exam import study_key
from radcarve.node import delivery
from radcarve.node.config import read_config
from radcarve.node.monitoring import Metrics
from radcarve.node.outbox import Outbox
from radcarve.node.records import Records
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies
from tests.node.peers import make_image, wait_for
from tests.node.stow import StowServer, response, stored, trickle

SERIES = {"sr": 9001, "narrative": 9002, "sc": 9003}
AN_HOUR = {"first_seconds": 3600, "max_seconds": 3600}


class Courier:
    """A queue, and the delivery of whatever is put in it."""

    def __init__(self, site, stack):
        config, stopping = read_config(site.path), threading.Event()
        self.spool = Spool(config.queue)
        self.studies = Studies(config, self.spool, Records(config.queue))
        self.delivery = delivery.Dispatcher(config, "pacs", self.spool, self.studies, Metrics(self.spool))

        def loop():
            while not stopping.wait(0 if self.delivery.step() else 0.01):
                pass

        thread = threading.Thread(target=loop)
        thread.start()
        stack.callback(self.spool.close)
        stack.callback(lambda: self.delivery.close(time.monotonic() + 1))
        stack.callback(thread.join)
        stack.callback(stopping.set)

    def add(self, study):
        job, _ = self.spool.add(b"image", image := make_image())
        common = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "StudyID": study}
        files = {role: encode(make_image(SeriesNumber=number, **common)) for role, number in SERIES.items()}
        key = ResultKey(digest=job, image=image.SOPInstanceUID, pixels=None, study=study_key(image), setup="")
        message = Message.of_refusal(image, InputRejected("blank", "a stand-in"), None)
        self.studies.store(job, Outcome(key=key, files=files), message, None, None)

    def failed(self):
        return Outbox(self.spool).count("pacs", "waiting", "attempts > 0")

    def drain(self):
        wait_for(lambda: self.spool.count("ready") == 0)


@pytest.fixture
def deliver(site, monkeypatch):
    monkeypatch.setattr(delivery, "OVERTAKE_SECONDS", 0.1)
    with ExitStack() as stack:

        def deliver(server=None, **sections):
            if server:
                stack.callback(server.stop)
                site.settings["destination"] = server.start().settings
            site.configure(**sections)
            return Courier(site, stack)

        yield deliver


def is_poisoned(dataset):
    return dataset.StudyID.startswith("bad") and dataset.SeriesNumber == 9001


def held(datasets):
    return sorted((dataset.StudyID, dataset.SeriesNumber) for dataset in datasets)


BAD = [f"bad {index}" for index in range(5)]
ALL_BUT_THE_POISON = sorted([(study, number) for study in (*BAD, "good") for number in (9002, 9003)] + [("good", 9001)])


@pytest.mark.parametrize("fault", ["abort", 0xA700])
def test_objects_that_the_pacs_chokes_on_delay_neither_new_results_nor_their_siblings(pacs, deliver, fault):
    """Any pause would last an hour."""
    pacs.answer = lambda dataset: fault if is_poisoned(dataset) else 0
    pacs.start()
    courier = deliver(retry=AN_HOUR)
    for study in (*BAD, "good"):
        courier.add(study)
    wait_for(lambda: courier.spool.count("ready") == courier.failed() == 5)
    assert held(pacs.received) == ALL_BUT_THE_POISON
    assert courier.delivery.is_failing()


@pytest.mark.parametrize("fault", [b"", response(500, {}, ""), response(503, {}, "")], ids=["reset", "500", "503"])
def test_the_same_over_stow_rs(deliver, fault):
    received = []
    server = StowServer(lambda item: [fault] if is_poisoned(item) else received.append(item) or stored(item))
    courier = deliver(server, retry=AN_HOUR)
    for study in (*BAD, "good"):
        courier.add(study)
    wait_for(lambda: courier.spool.count("ready") == courier.failed() == 5)
    assert held(received) == ALL_BUT_THE_POISON


def test_deliveries_that_hang_are_overtaken_even_as_an_outage_ends(deliver):
    received, hanging = [], threading.Event()

    def answer(dataset):
        if is_poisoned(dataset):
            hanging.wait(240)
        received.append(dataset)
        return stored(dataset)

    server = StowServer(answer)
    courier = deliver(server, destination={"timeout_seconds": 3600}, delivery={"max_connections": 8})
    server.stop()
    for study in BAD:
        courier.add(study)
    wait_for(lambda: courier.delivery.is_failing())
    server.start()
    wait_for(lambda: server.seen)
    courier.add("good")
    wait_for(lambda: len(received) == 3, 120)
    assert held(received) == [("good", number) for number in SERIES.values()]
    hanging.set()
    courier.drain()
    assert len(received) == len(set(held(received))) == 18


def test_an_answer_that_trickles_is_a_health_problem_until_it_is_mended(deliver):
    server = StowServer(lambda dataset: trickle(b"HTTP/1.1 200 OK\r\n\r\n"))
    courier = deliver(server, destination={"timeout_seconds": 0.5})
    courier.add("good")
    wait_for(lambda: courier.delivery.is_failing())
    server.answer = stored
    courier.drain()
    wait_for(lambda: not courier.delivery.is_failing())


def test_retry_after_pauses_every_job(deliver):
    server = StowServer(lambda item: [response(429, {"Retry-After": 1}, "")] if len(server.seen) == 1 else stored(item))
    courier = deliver(server)
    courier.add("first")
    courier.add("second")
    courier.drain()
    times = [moment for _, moment in server.seen]
    assert len(times) == 7
    assert times[1] - times[0] >= 1


def test_an_object_that_takes_the_pacs_down_goes_after_its_siblings_next_time(deliver):
    received = []

    def answer(dataset):
        if is_poisoned(dataset):
            server.stop()
            return []
        received.append(dataset)
        return stored(dataset)

    server = StowServer(answer)
    courier = deliver(server)
    courier.add("bad")
    wait_for(courier.failed)
    server.start()
    wait_for(lambda: held(received) == [("bad", 9002), ("bad", 9003)])


def test_retries_go_on_when_the_clock_is_set_back(pacs, deliver, monkeypatch):
    pacs.answer = lambda dataset: 0xC000
    pacs.start()
    courier = deliver(delivery={"max_refusals": 1000})
    courier.add("good")
    wait_for(courier.failed)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() - 86400)
    assert courier.spool.longest_wait() > 0
    pacs.answer = lambda dataset: 0
    courier.drain()
    assert len(pacs.received) == 3
