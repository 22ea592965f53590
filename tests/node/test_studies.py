"""One message for a study, and taking back what was wrong. The model, the clock and the destinations are scripted."""

import base64
from datetime import datetime, timedelta

import pytest
import yaml

from radcarve.cli import main
from radcarve.export.messages.message import REPLACES, REPLACES_WRONG
from radcarve.node.spool import Spool
from tests.export.checks import texts
from tests.node.bench import DAY, DESTINATIONS, OneFinding, film, stated_in
from tests.node.peers import make_note


@pytest.fixture
def operate(bench, tmp_path, capsys):
    """`radcarve serve` with an operator's option, beside the bench, which has claimed the queue."""

    def operate(*arguments):
        (tmp_path / "node.yaml").write_text(yaml.safe_dump(bench.config.model_dump(mode="json", exclude_none=True)))
        return main(["serve", str(tmp_path / "node.yaml"), *arguments]), "".join(capsys.readouterr())

    return operate


def unread(number, **attributes):
    """A frontal whose pixels were cut short."""
    image = film(number, **attributes)
    image.PixelData = image.PixelData[:100]
    return image


def raw(number):
    return film(number, PresentationIntentType="FOR PROCESSING")


def reports(bench):
    return [
        base64.b64decode(each["presentedForm"][0]["data"]).decode() for each in bench.ehr.standing("DiagnosticReport")
    ]


def test_a_study_gets_one_message_once_it_is_quiet_and_a_later_image_replaces_it(bench):
    for image in (film(0), raw(1), unread(2)):
        bench.receive(image)
        bench.work(29)
    assert (len(bench.pacs.received), bench.ris.received, bench.ehr.received) == (2, [], [])
    bench.start()
    bench.work()
    assert bench.ris.received == []
    bench.work(2)
    [first] = bench.ris.received
    assert first.text.index("Not read (series 2): truncated") < first.text.index("There is pneumothorax")
    assert "Not read (series 1): for-processing" in first.text and REPLACES not in first.text

    bench.send(film(3))
    for text in (bench.ris.received[1].text, *reports(bench)):
        assert stated_in(text) == {"pneumothorax", "atelectasis"} and "The drafts differ" in text
        assert REPLACES in text and REPLACES_WRONG not in text
    assert len(reports(bench)) == 1


def test_no_message_goes_while_an_image_of_the_study_waits_for_analysis(bench):
    bench.receive(film(0))
    bench.work()
    bench.receive(film(1))
    bench.now += 3600
    assert not any(each.step() for each in bench.dispatchers[1:])


def test_a_study_with_nothing_to_read_gets_no_message(bench):
    bench.send(raw(0))
    assert bench.ris.received == bench.ehr.received == bench.pacs.received == []


@pytest.mark.parametrize("note_first", [True, False])
def test_a_rejected_image_that_was_not_delivered_leaves_no_trace(bench, note_first):
    for peer in bench.peers:
        peer.fault = "down"
    for dataset in [film(0), make_note(film(0))][:: -1 if note_first else 1]:
        bench.send(dataset)
    for peer in bench.peers:
        peer.fault = None
    bench.send(film(1), film(0))
    bench.drain()
    [document], [message] = bench.pacs.received, bench.ris.received
    assert stated_in(" ".join(texts(document))) == stated_in(message.text) == {"edema"}
    assert (document.SeriesNumber, [each.image for each in bench.records()]) == (9002, [film(1).SOPInstanceUID])


def test_a_note_that_comes_during_the_analysis_of_a_later_frontal_is_not_cited(bench):
    bench.send(film(0))
    bench.child.before_draft = lambda: bench.receive(make_note(film(0)))
    bench.send(film(1))
    assert [stated_in(" ".join(texts(each))) for each in bench.pacs.shown.values()] == [{"edema"}]


def test_a_delivered_draft_is_withdrawn_long_after_its_files_have_gone(bench):
    bench.start(queue={"keep_hours": 0})
    bench.send(film(0), film(1))
    bench.send(make_note(film(0)))
    assert REPLACES_WRONG in bench.ris.received[-1].text and stated_in(bench.ris.received[-1].text) == {"edema"}
    assert bench.pacs.shown == {}  # The second cited the first, and its image is no longer there to be drafted anew.
    bench.send(film(1))
    assert [stated_in(" ".join(texts(each))) for each in bench.pacs.shown.values()] == [{"edema"}]

    bench.send(make_note(film(1)))
    assert bench.ris.received[-1].withdrawn and not stated_in(bench.ris.received[-1].text)
    assert (bench.pacs.shown, reports(bench), bench.ehr.standing("Observation"), bench.records()) == ({}, [], [], [])
    assert "edema" not in str(bench.ehr.resources).lower()


def test_a_retention_note_withdraws_nothing(bench):
    bench.send(film(0))
    bench.send(make_note(film(0), title="113039"))
    assert (len(bench.pacs.received), len(bench.ris.received), len(bench.records())) == (1, 1, 1)


def test_a_copy_adds_nothing_until_its_original_is_rejected(bench):
    bench.send(film(0))
    bench.send(copy := film(1, pixels=0))
    assert (len(bench.pacs.received), len(bench.ris.received), len(bench.records())) == (1, 1, 1)
    bench.send(make_note(film(0)))
    assert [each.image for each in bench.records()] == [copy.SOPInstanceUID]
    assert (len(bench.pacs.shown), stated_in(bench.ris.received[-1].text)) == (1, {"pneumothorax"})


def test_a_damaged_resend_or_a_new_model_takes_nothing_back(bench):
    bench.send(film(0))
    bench.send(unread(0))
    bench.start(type("Retrained", (OneFinding,), {"version": "2"}))
    bench.send(film(0))
    assert (len(bench.pacs.shown), bench.pacs.rejected) == (3, set())
    assert bench.ris.received[-1].text.count("IMPRESSION") == 1
    bench.send(make_note(film(0)))
    assert bench.pacs.shown == {}


def test_a_corrected_view_replaces_the_draft(bench):
    for view in ("PA", "AP", "PA"):
        bench.send(film(0, ViewPosition=view))
        assert f"One {view} image" in bench.ris.received[-1].text
        assert ([each.exam.view for each in bench.records()], len(bench.pacs.shown)) == ([view], 1)


def test_an_old_study_goes_only_to_the_pacs_and_a_waiting_message_expires(bench, caplog):
    bench.send(film(0, StudyDate="20190101"))
    bench.ris.fault = "down"
    bench.send(film(1, study=2, StudyDate=f"{datetime.now() - timedelta(1):%Y%m%d}"))
    assert (len(bench.pacs.shown), len(reports(bench)), bench.count("ris")) == (2, 1, 1)
    bench.work(2 * DAY)
    assert (bench.count("ris"), bench.ris.received) == (0, [])
    assert caplog.text.count("no message for ris, since the study is over 2 days old") == 2


def test_where_there_is_no_safe_way_the_operator_is_told(bench, operate):
    bench.start(destinations={"pacs": DESTINATIONS["pacs"] | {"honours_rejection_notes": False}})
    bench.send(film(0))
    bench.work(3 * DAY)
    bench.send(film(0, "B", 2))
    assert (len(bench.ris.received), reports(bench)) == (1, [])
    code, listed = operate("--list")
    assert (code, listed.count("withdrawal, SET ASIDE"), listed.count("patient ID A; Accession ACC1")) == (0, 2, 2)
    assert "too old for a message" in listed and f"series {bench.pacs.received[0].SeriesInstanceUID}" in listed
    assert [operate("--drop", name)[0] for name in ("ris", "pacs")] == [0, 0]
    assert operate("--list") == (0, "0 to analyse, 0 waiting, 0 set aside\n")


def test_what_is_always_refused_is_set_aside_and_can_be_retried_or_dropped(bench, operate):
    bench.start(delivery={"max_refusals": 3}, queue={"keep_hours": 0})
    bench.pacs.fault, bench.ris.fault, bench.ehr.fault = "refuses", "refuses", "loses the answer"
    bench.send(film(0), film(1, study=2))
    assert "nothing is set aside for ris" in operate("--drop", "ris")[1]
    for _ in range(8):
        bench.work(301)
    assert [bench.count(name, "aside") for name in DESTINATIONS] == [2, 2, 0]
    job = operate("--list")[1].partition("\nris ")[2].partition(":")[0]
    assert operate("--retry", "RIS") == (
        2,
        "radcarve: error: nothing waits for 'RIS'; the queue owes results to ehr, pacs, ris\n",
    )
    assert operate("--retry", "ris", job, "typo")[0] == 2

    for peer in bench.peers:
        peer.fault = None
    assert [operate(*words)[0] for words in (("--drop", "ris", job), ("--retry", "ris"), ("--retry", "pacs"))] == [
        0
    ] * 3
    bench.drain()
    assert (len(bench.pacs.shown), len(bench.ris.received)) == (2, 1)
    bench.send(film(0), film(1, study=2))
    assert (len(bench.pacs.received), len(bench.ris.received)) == (2, 2)


@pytest.mark.parametrize("give_up", [False, True])
@pytest.mark.parametrize(("before", "after"), [("pacs", "ris"), ("ris", "ehr"), ("ehr", "pacs")])
def test_a_destination_whose_protocol_changes_gets_its_results(bench, operate, before, after, give_up):
    getattr(bench, before).fault = "down"
    del bench.settings["destinations"]
    bench.start(destinations={"it": DESTINATIONS[before]})
    bench.send(film(0))
    bench.start(destinations={"it": DESTINATIONS[after]})
    if give_up:
        assert operate("--give-up", "it")[0] == 0
        bench.receive(film(0))
    bench.drain()
    assert len(getattr(bench, after).received) == 1


def test_shadow_results_have_an_index_get_a_new_destinations_messages_and_expire(bench, monkeypatch):
    def kept(pattern):
        bench.shadow.tidy()
        return sorted(bench.spool.shadow_folder.glob(pattern))

    del bench.settings["destinations"]
    bench.start(shadow=True, queue={"keep_hours": 0, "shadow_days": 10})
    for image in (film(0), film(1), film(2, study=2), film(3, study=3), film(4, study=4)):
        bench.send(image)
    assert (kept("*.hl7"), len(kept("*.report.html"))) == ([], 5)

    bench.start(destinations={"ris": DESTINATIONS["ris"] | {"receiving_application": "OURS"}})
    bench.send(make_note(film(2, study=2)))
    messages, index = [path.read_text() for path in kept("*.hl7")], kept("index.html")[0].read_text()
    assert list(map(stated_in, messages)) == [{"pneumothorax", "edema"}, {"atelectasis"}, {"fracture"}]
    assert "|OURS|" in messages[0] and "ACC2" not in index and kept("*.report.html")[0].name in index

    with monkeypatch.context() as patch:
        patch.setattr(Spool, "needs_room", lambda spool: len(list(spool.shadow_folder.glob("*.report.json"))) > 1)
        assert [stated_in(path.read_text()) for path in kept("*.hl7")] == [{"fracture"}]
    bench.now += 11 * DAY
    assert [path.name for path in kept("[!.]*")] == ["index.html"]
    assert bench.ris.received == []


def test_an_image_that_not_even_a_refusal_can_be_made_for_holds_up_no_other(bench, monkeypatch):
    def of_refusal(*_):
        raise ValueError

    monkeypatch.setattr("radcarve.node.analysis.AuditRecord.of_refusal", of_refusal)
    bench.receive(unread(0), film(1, study=2))
    for _ in range(6):
        with pytest.raises(ValueError):
            bench.work()
    bench.work(31)
    assert [stated_in(each.text) for each in bench.ris.received] == [{"edema"}]


@pytest.mark.parametrize("fault", ["kills the node", "loses the answer"])
def test_what_a_destination_took_without_confirming_is_withdrawn_too(bench, fault):
    bench.ris.fault = fault
    bench.send(film(0))
    bench.ris.fault = None
    bench.send(make_note(film(0)))
    assert [each.withdrawn for each in bench.ris.received] == [False, True]


def test_the_right_patients_draft_waits_for_the_wrong_ones_withdrawal(bench):
    bench.send(film(0, "WRONG"))
    bench.ris.fault = "refuses"
    bench.send(film(0, "RIGHT"))
    bench.work(5)
    bench.ris.fault = None
    bench.work(6)
    bench.drain()
    told = [(each.patient, each.withdrawn) for each in bench.ris.received]
    assert told == [("WRONG", False), ("WRONG", True), ("RIGHT", False)]
