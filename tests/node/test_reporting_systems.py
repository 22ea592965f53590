"""One node that delivers to a PACS, a RIS and a FHIR server."""

import base64
from collections import Counter

import pytest

from radcarve.cli import main
from tests.node.peers import PATIENT_ID, chest, get, make_image, make_note, wait_for
from tests.node.reporting_systems import Ehr, Ris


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


def test_a_study_is_delivered_replaced_and_withdrawn_over_mllp_and_fhir(site, pacs, ris, ehr, start, caplog):
    caplog.set_level("INFO", "radcarve.node")
    pacs.start()
    naming = {"patient_system": "https://hospital.test/mrn", "patient_reference": True}
    destinations = {"ris": ris.settings, "ehr": ehr.settings | naming}
    start(destinations=destinations, queue={"max_images": 1}, delivery={"max_refusals": 1000})
    exam = {"PatientName": "Müller^Zoë", "SpecificCharacterSet": "ISO_IR 192", "AccessionNumber": "EXAM-1"}
    first = make_image(**exam)
    second = make_image(chest() // 2, **exam, StudyInstanceUID=first.StudyInstanceUID, ImageComments="lesions")
    blank = make_image(chest() * 0, AccessionNumber="EXAM-2")

    # Both are down. The PACS is served all the same, though the queue has room for one image.
    for count, image in enumerate((first, second, blank), 1):
        assert site.send(image) == [0]
        wait_for(lambda count=count: site.metric("deliveries_total", destination="pacs", result="delivered") == count)
    assert (pacs.series(first), pacs.series(blank)) == ([9001, 9002, 9003, 9011, 9012, 9013], [9004])
    wait_for(lambda: states(site) == {"pacs": ("ok", 0), "ris": ("failing", 2), "ehr": ("failing", 2)})
    assert site.problems() == ["delivery-failing"]
    assert [site.metric("destination_failing", destination=name) for name in ("pacs", "ris")] == [0, 1]

    # The RIS comes back and refuses one exam.
    ris.answer = lambda message: "AE" if "EXAM-2" in message.to_er7() else "AA"
    ris.start()
    wait_for(lambda: len(ris.received) == 1 and site.metric("deliveries_total", destination="ris", result="refused"))
    ris.answer = lambda message: "AA"
    wait_for(lambda: states(site) == {"pacs": ("ok", 0), "ris": ("ok", 0), "ehr": ("failing", 2)})
    ehr.start()
    site.drain()
    for image in (first, second, blank):
        assert site.send(image) == [0]
        site.drain()
    assert (site.metric("images_total", outcome="duplicate"), site.problems()) == (3, [])
    assert (len(pacs.received), len(ris.received), len(ehr.held("Device"))) == (7, 2, 1)
    [report], [refusal] = (ehr.held("DiagnosticReport", identifier=f"EXAM-{number}") for number in (1, 2))
    assert report["subject"]["reference"] == f"Patient?identifier=https://hospital.test/mrn|{PATIENT_ID}"
    for text in (*ris.about("EXAM-1"), text_of(report)):
        assert all(part in text for part in ("There is a small right effusion.", "Possible left pneumothorax.", "Zoë"))
    assert all("did not analyse" in text for text in (*ris.about("EXAM-2"), text_of(refusal)))

    for image, standing in ((second, 1), (first, 0)):
        assert site.send(make_note(image)) == [0]
        site.drain()
        reports = ehr.held("DiagnosticReport", identifier="EXAM-1")
        assert Counter(each["status"] for each in reports) == Counter(
            {"partial": standing, "entered-in-error": 2 - standing}
        )
        assert not any("pneumothorax, left" in str(each) for each in (*reports, *ehr.held("Observation")))
        assert "left pneumothorax" not in ris.about("EXAM-1")[-1]
    assert {each.obx_11.value for each in ris.received[-1].obx} == {"W", "O"}
    told = "".join(each.getMessage() for each in caplog.records if each.name.startswith("radcarve"))
    assert "ris refused a result: AE" in told and "delivered to ehr" in told and "withdrawn from ris" in told
    told += get(site.http_port, "/metrics").text + get(site.http_port, "/health").text
    assert not any(secret in told for secret in ("Müller", PATIENT_ID, "EXAM-", first.StudyInstanceUID))


def test_shadow_mode_sends_nothing_and_a_new_destination_gets_only_what_is_sent_again(site, pacs, ris, start):
    pacs.start()
    ris.start()
    kept, live = make_image(AccessionNumber="KEPT"), make_image(AccessionNumber="LIVE")
    start(shadow=True, destinations={"ris": ris.settings})
    site.send(kept)
    site.drain()
    assert b"KEPT" in wait_for(lambda: next(site.queue.glob("shadow/*.hl7"), None)).read_bytes()
    assert states(site) == {"pacs": ("shadow", 0), "ris": ("shadow", 0)}

    for destinations, messages in ((None, 0), ({"ris": ris.settings}, 1)):
        del site.settings["destinations"]
        start(shadow=False, destinations=destinations or {})
        site.send(live)
        site.drain()
        assert (len(pacs.received), len(ris.received), len(ris.about("LIVE"))) == (3, messages, messages)


def test_results_for_a_removed_destination_wait_until_they_are_given_up(site, pacs, ris, start):
    pacs.start()
    start(destinations={"ris": ris.settings})
    site.send(make_image(), make_image())
    wait_for(lambda: states(site) == {"pacs": ("ok", 0), "ris": ("failing", 2)})
    del site.settings["destinations"]
    start()
    assert "destination-missing" in site.problems()
    assert states(site) == {"pacs": ("ok", 0), "ris": ("missing", 2)}
    assert main(["serve", str(site.path), "--give-up", "ris"]) == 0
    assert states(site) == {"pacs": ("ok", 0)}
