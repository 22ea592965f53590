"""One node that delivers to a PACS, a RIS and a FHIR server."""

import base64
from contextlib import closing

import pytest

from radcarve.cli import main
from radcarve.net.sending import connect
from radcarve.node.config import read_config
from radcarve.node.spool import Fingerprint, Spool
from tests.node.peers import PATIENT_ID, chest, get, make_image, wait_for
from tests.node.reporting_systems import Ehr, Ris

WARNING = "This draft disagrees with the one for frontal 1"


@pytest.fixture
def ris():
    ris = Ris()
    yield ris
    ris.stop()


@pytest.fixture
def ehr(program):
    program("npm")
    with Ehr() as ehr:
        yield ehr


def states(site):
    destinations = get(site.http_port, "/health").json()["destinations"]
    return {name: (each["state"], each["waiting"]) for name, each in destinations.items()}


def text_of(report):
    return base64.b64decode(report["presentedForm"][0]["data"]).decode()


def test_drafts_arrive_once_over_mllp_and_fhir_through_an_outage(site, pacs, ris, ehr, start, caplog):
    caplog.set_level("INFO", "radcarve.node")
    pacs.start()
    start(destinations={"ris": ris.settings, "ehr": ehr.settings}, queue={"max_images": 1})
    exam = {"PatientName": "Müller^Zoë", "SpecificCharacterSet": "ISO_IR 192", "AccessionNumber": "EXAM-1"}
    first = make_image(**exam)
    second = make_image(**exam, StudyInstanceUID=first.StudyInstanceUID, ImageComments="lesions")
    blank = make_image(chest() * 0, AccessionNumber="EXAM-2")

    # Both are down. The PACS is served all the same, though the queue has room for one image.
    for count, image in enumerate((first, second, blank), 1):
        assert site.send(image) == [0]
        wait_for(lambda count=count: site.metric("deliveries_total", destination="pacs", result="delivered") == count)
    assert (pacs.series(first), pacs.series(blank)) == ([9001, 9002, 9003, 9011, 9012, 9013], [9004])
    wait_for(lambda: states(site) == {"pacs": ("ok", 0), "ris": ("failing", 3), "ehr": ("failing", 3)})
    assert site.problems() == ["delivery-failing"]
    assert [site.metric("destination_failing", destination=name) for name in ("pacs", "ris")] == [0, 1]

    # The RIS comes back and refuses one exam, and one of its messages has been deleted meanwhile.
    max(site.queue.glob("results/*.hl7"), key=lambda path: WARNING.encode() in path.read_bytes()).unlink()
    ris.answer = lambda message: "AE" if "EXAM-2" in message.to_er7() else "AA"
    ris.start()
    wait_for(lambda: len(ris.received) == 2 and site.metric("deliveries_total", destination="ris", result="refused"))
    ris.answer = lambda message: "AA"
    wait_for(lambda: states(site) == {"pacs": ("ok", 0), "ris": ("ok", 0), "ehr": ("failing", 3)})
    ehr.start()
    site.drain()

    # Neither a resend, nor a Bundle that is posted again because its answer was lost, adds anything.
    for image in (first, second, blank):
        assert site.send(image) == [0]
        site.drain()
    with connect(read_config(site.path).routes["ehr"], "RADCARVE", []) as send:
        observations = len(ehr.held("Observation"))
        for path in site.queue.glob("results/*.fhir.json"):
            send(path.read_bytes())
    assert (site.metric("images_total", outcome="duplicate"), site.problems()) == (3, [])
    reports = [text_of(report) for report in ehr.held("DiagnosticReport")]
    assert (len(pacs.received), len(ris.received), len(reports), len(ehr.held("Device"))) == (7, 3, 3, 1)
    assert len(ehr.held("Observation")) == observations > 0

    for texts in ([message.to_er7() for message in ris.received], reports):
        [earlier] = [text for text in texts if "There is a small right effusion." in text]
        [later] = [text for text in texts if "Possible left pneumothorax." in text]
        [refusal] = [text for text in texts if "EXAM-2" in text]
        assert WARNING in later and WARNING not in earlier and "Zoë" in earlier
        assert "not analysed" in refusal.lower()
    told = "".join(each.getMessage() for each in caplog.records if each.name.startswith("monai_app"))
    assert "ris refused a result: AE" in told and "delivered to ehr" in told
    told += get(site.http_port, "/metrics").text + get(site.http_port, "/health").text
    assert not any(secret in told for secret in ("Müller", PATIENT_ID, "EXAM-", first.StudyInstanceUID))


def test_shadow_mode_sends_nothing_and_a_new_destination_gets_only_what_is_sent_again(site, pacs, ris, start):
    pacs.start()
    ris.start()
    kept, live = make_image(AccessionNumber="KEPT"), make_image(AccessionNumber="LIVE")
    start(shadow=True, destinations={"ris": ris.settings})
    site.send(kept)
    site.drain()
    assert b"KEPT" in next(site.queue.glob("shadow/*.hl7")).read_bytes()
    assert states(site) == {"pacs": ("shadow", 0), "ris": ("shadow", 0)}

    for destinations, messages in ((None, 0), ({"ris": ris.settings}, 1)):
        del site.settings["destinations"]
        start(shadow=False, destinations=destinations or {})
        site.send(live)
        site.drain()
        assert (len(pacs.received), len(ris.received), len(ris.about("LIVE"))) == (3, messages, messages)


def test_results_for_a_removed_destination_wait_until_they_are_given_up(site, start, capsys):
    def give_up(*names):
        return main(["serve", str(site.path), "--give-up", *names]), "".join(capsys.readouterr())

    with closing(Spool(read_config(site.path).queue)) as spool:
        jobs = [spool.add(b"image")[0] for _ in range(3)]
        for job in jobs:
            spool.store_results(job, {"hl7": b"result"}, Fingerprint(job), {"ris": ["hl7"]})
    assert give_up("RIS") == (2, "radcarve: error: nothing waits for 'RIS'; the queue owes results to ris\n")
    assert give_up("ris", jobs[0], "typo")[0] == 2
    assert give_up("ris", jobs[1])[0] == 0

    start()
    assert "destination-missing" in site.problems()
    assert states(site) == {"pacs": ("ok", 0), "ris": ("missing", 2)}
    assert "another node is using the queue" in give_up("ris")[1]
    start(queue={"folder": "elsewhere"})
    site.configure(queue={"folder": "queue"})
    assert sorted(line.partition(":")[0] for line in give_up("ris")[1].splitlines()) == sorted(jobs[::2])
