"""Node config files and a node's queue of release 0.1.0."""

from pathlib import Path

import pytest
import trustme
import yaml
from pydicom import dcmread

from tests.compatibility.stored import lost, read_json, run
from tests.node.peers import Pacs, Site


@pytest.mark.parametrize("name", ["node-example.yaml", "node-c-store.yaml", "node-stow-rs.yaml"])
def test_a_config_file_comes_to_the_same_settings(name, stored, capsys):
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
