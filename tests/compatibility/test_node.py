"""The node config files and queues that the releases stored."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
import yaml
from pydicom import dcmread

from tests.audit.sites import read_records
from tests.compatibility.stored import lost, read_json, run
from tests.node.bench import FhirServer
from tests.node.peers import Pacs, Site, make_note
from tests.node.reporting_systems import Ris
from tests.node.stow import StowServer, response
from tests.node.stow import stored as confirmed


@pytest.mark.parametrize(
    ("release", "name"),
    [
        *(("stored", f"node-{name}.yaml") for name in ("example", "c-store", "stow-rs")),
        *(("stored_b", f"node-{name}.yaml") for name in ("example", "four", "secure")),
    ],
)
def test_a_config_file_comes_to_the_same_settings(release, name, request, capsys):
    request.getfixturevalue(release)
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("node.pem")
    Path("password.txt").write_text("made up")
    assert run("serve", "--check", name) == 0
    assert lost(read_json("expected.json")["node files"][name], yaml.safe_load(capsys.readouterr().out)) == []


def test_a_queue_delivers_what_it_owes_and_nothing_else(stored, tmp_path):
    """The node was killed with images delivered, half delivered, undelivered, not analysed, and in shadow mode."""
    results = {each.SOPInstanceUID: each for each in map(dcmread, Path("queue/results").glob("*.dcm"))}
    shadow = {path: path.read_bytes() for path in Path("queue/shadow").iterdir()}
    site, pacs = Site(tmp_path), Pacs()
    site.settings = yaml.safe_load(Path("node-c-store.yaml").read_bytes())
    site.configure(listen={"port": site.port}, monitoring={"port": site.http_port}, destination={"port": pacs.port})
    pacs.start()
    node = site.launch()
    try:
        site.drain()
    finally:
        node.terminate()
        node.wait(120)
        pacs.stop()

    delivered = sorted((each.StudyInstanceUID, each.SeriesNumber) for each in pacs.received)
    assert delivered == sorted((study, number) for study, series in stored["owed"].items() for number in series)
    kept = [each for each in pacs.received if each.SOPInstanceUID in results]
    assert len(kept) == 6 and all(each == results[each.SOPInstanceUID] for each in kept)
    assert shadow and all(path.read_bytes() == content for path, content in shadow.items())


class Ehr(StowServer):
    def __init__(self):
        super().__init__(self.transact)
        self.server = FhirServer()

    def read(self, headers, body):
        return body

    def transact(self, body):
        self.server.store(body)
        entries = [{"response": {"status": "200"}} for _ in json.loads(body)["entry"]]
        return [response(200, {}, json.dumps({"type": "transaction-response", "entry": entries}))]


def test_a_queue_with_four_destinations_delivers_each_study_once_and_can_withdraw_it(stored_b, tmp_path, capsys):
    """It was killed with exams in shadow mode, half delivered, waiting, refused, and not yet analysed."""
    results = {each.SOPInstanceUID: each for each in map(dcmread, Path("queue/results").glob("*.dcm"))}
    shadow, archived = {path: path.read_bytes() for path in Path("queue/shadow").iterdir()}, []
    archive = StowServer(lambda dataset: archived.append(dataset) or confirmed(dataset))
    site, peers = Site(tmp_path), {"pacs": Pacs(), "archive": archive, "ris": Ris(), "ehr": Ehr()}
    site.settings = yaml.safe_load(Path("node-four.yaml").read_bytes())
    for name, peer in peers.items():
        site.settings["destinations"][name] |= {
            key: peer.settings[key] for key in ("port", "url") if key in peer.settings
        }
    # The stored exams are dated 2020.
    delivery = {"quiet_seconds": 0, "max_age_days": 36500}
    site.configure(listen={"port": site.port}, monitoring={"port": site.http_port}, delivery=delivery)

    def owed(name):
        return {exam: each["images"] for exam, each in stored_b["exams"].items() if name in each["owed to"]}

    with ExitStack() as stack:
        for peer in peers.values():
            peer.start()
            stack.callback(peer.stop)
        node = site.launch()
        stack.callback(node.wait, 120)
        stack.callback(node.terminate)
        site.drain()

        for name, received in (("pacs", peers["pacs"].received), ("archive", archived)):
            expected = [exam for exam, count in owed(name).items() for _ in range(1 if exam == "CHILD" else 3 * count)]
            assert sorted(each.AccessionNumber for each in received) == sorted(expected)
            assert all(each == results[each.SOPInstanceUID] for each in received if each.AccessionNumber != "UNREAD")
        ris, reports = peers["ris"], peers["ehr"].server.standing("DiagnosticReport")
        assert sorted((each.obr.obr_18.value, each.obr.obr_25.value) for each in ris.received) == [
            (exam, "R") for exam in sorted(owed("ris"))
        ]
        assert sorted((each["identifier"][1]["value"], each["status"]) for each in reports) == [
            (exam, "partial") for exam in sorted(owed("ehr"))
        ]
        assert "2 frontal images were read" in ris.about("WAITING")[0] and "did not analyse" in ris.about("CHILD")[0]
        assert shadow and all(path.read_bytes() == content for path, content in shadow.items())

        # The PACS and the RIS had this one before the upgrade, and the other two after it.
        assert site.send(make_note(dcmread("sent/PARTLY-1.dcm"))) == [0]
        site.drain()
        assert (
            archived[-1].Modality == "KO" and len(peers["ehr"].server.standing("DiagnosticReport")) == len(reports) - 1
        )
        assert "PARTLY" not in [each.exam.accession for each in read_records(Path("queue"))]
        assert run("serve", site.path, "--list") == 0
        listed = capsys.readouterr().out.splitlines()
        assert sorted(line.split()[0] for line in listed if "by hand" in line) == ["archive", "pacs", "ris"]
