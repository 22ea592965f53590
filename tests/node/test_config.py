import re

import pytest
from pydantic import BaseModel

from radcarve.errors import RadCarveError
from radcarve.net import settings as network
from radcarve.node import config
from radcarve.node.config import read_config
from tests.conftest import ROOT

EXAMPLE = (ROOT / "examples" / "node.yaml").read_text()
SMALLEST = "schema_version: 1\nqueue: {folder: q}\nshadow: yes\n"
RIS = "{protocol: mllp, host: ris, port: 2575}"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "node.yaml").write_bytes(text.encode(encoding))
        return read_config(tmp_path / "node.yaml")

    return read


def test_the_defaults_stay_on_this_machine(read, tmp_path):
    for settings in (read(SMALLEST), read(EXAMPLE)):
        assert settings.listen.host == settings.monitoring.host == "127.0.0.1"
        assert settings.queue.folder.parent == tmp_path
        assert settings.shadow is True


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_notepad_reads_the_same(read, encoding):
    text = EXAMPLE.replace("RadCarve regions", "Entwürfe")
    assert read(text.replace("\n", "\r\n").replace("\n  ", "\n\t"), encoding) == read(text)


def test_yaml_does_not_reinterpret_titles_or_empty_sections(read):
    settings = read(f"{SMALLEST}listen: {{ae_title: 0104, allowed_callers: [{{ae_title: NO}}]}}\nretry:\n")
    assert (settings.listen.ae_title, settings.listen.allowed_callers[0].ae_title) == ("0104", "NO")
    assert settings.retry == config.Retry()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST.replace("1", "2"), "schema_version: Input should be 1"),
        (SMALLEST.replace("yes", "no"), "give a destination, or set shadow: true"),
        (EXAMPLE.replace("shadow: true", "shadow:"), "shadow: Input should be a valid boolean"),
        (EXAMPLE.replace("shadow: true", "shaddow: true"), "shaddow: Extra inputs are not permitted"),
        (EXAMPLE + "shadow: false\n", "'shadow' is given twice"),
        (SMALLEST + "listen: {host: 0.0.0.0}", "other machines can reach 0.0.0.0, so list the allowed_callers"),
        (SMALLEST + "listen: {allowed_callers: [{}]}", "a caller needs an ae_title, an address or both"),
        (SMALLEST + "listen: {allowed_callers: [{ae_title: A, address: }]}", "address: give a value"),
        (SMALLEST + "listen: {ae_title: SEVENTEEN_LETTERS}", "listen.ae_title: an AE title is 1 to 16"),
        (SMALLEST + "listen: {port: 70000}", "listen.port: Input should be less than or equal to 65535"),
        (SMALLEST + "listen: {tls: }", "tls needs the node's certificate"),
        (SMALLEST + "listen: {tls: {certificate: none.pem}}", "none.pem: No such file"),
        (SMALLEST + "listen: {tls: {certificate: node.yaml}}", "listen.tls: the files must be PEM"),
        (EXAMPLE.replace("host: 127.0.0.1\n", "host: pacs:104\n"), "a host name or an IP address alone"),
        (SMALLEST + "destination: {protocol: stow-rs, url: 'http://a:b@localhost'}", "not in the URL"),
        (SMALLEST + "destination: {protocol: stow-rs, url: 'http://localhost', tls: {}}", "the url is not https"),
        (SMALLEST + "destination: {protocol: hl7, host: ris, port: 1}", "'c-store', 'stow-rs', 'fhir', 'mllp'"),
        (SMALLEST + "destination: {protocol: fhir, url: 'ehr/fhir'}", "give the FHIR server's base"),
        (SMALLEST + "destinations: {the ris: {protocol: mllp, host: ris, port: 1}}", "a destination's name is"),
        (SMALLEST + f"destinations: [{RIS}]", "give each destination under a name"),
        (SMALLEST + f"destinations: {RIS}", "give each destination under a name"),
        (SMALLEST + f"destinations: {{a: {RIS}, b: {RIS}}}", "a and b are the same"),
        (SMALLEST + f"destination: {RIS}\ndestinations: {{pacs: {RIS}}}", "give only one of the two"),
        (SMALLEST + f"destination: {RIS.replace('}', ', sending_facility: A|B}')}", "without any of | ~"),
        (SMALLEST + "results: {send: []}", "results.send"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(RadCarveError, match=re.escape(message)) as raised:
        read(text)
    assert "node.yaml" in str(raised.value)


def test_a_lone_destination_is_the_one_named_pacs(read):
    pacs = "{protocol: c-store, ae_title: PACS, host: pacs, port: 104}"
    named = read(f"{SMALLEST}destinations: {{ris: {RIS}, pacs: {pacs}}}")
    assert read(f"{SMALLEST}destination: {pacs}\ndestinations: {{ris: {RIS}}}").routes == named.routes
    assert network.pacs_in(named.model_dump())["ae_title"] == "PACS"


def test_a_protocol_may_be_written_in_capitals(read):
    assert read(f"{SMALLEST}destination: {RIS.replace('mllp', 'MLLP')}") == read(f"{SMALLEST}destination: {RIS}")


def test_the_example_works_with_its_other_destinations_switched_on(read, tmp_path):
    (tmp_path / "token.txt").write_text("made up")
    listed = re.search(r"(?ms)^destinations:.*?(?=^\w)", EXAMPLE)[0]
    settings = read(EXAMPLE.replace(listed, re.sub(r"(?m)^  # (?= *\w+:)", "  ", listed)))
    assert {to.protocol for to in settings.routes.values()} == {"c-store", "stow-rs", "fhir", "mllp"}


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs/reference/node.md").read_text()
    sections = [
        item
        for item in (vars(config) | vars(network)).values()
        if isinstance(item, type) and issubclass(item, BaseModel)
    ]
    assert network.Mllp in sections
    names = {re.sub(r".*(?=_series_)", "", name) for section in sections for name in section.model_fields}
    assert len(names) > 30
    assert [name for name in sorted(names) if not re.search(rf"{name}[`.]", manual)] == []
