"""`report` and `prepare table` with a DICOMweb address, against Orthanc behind a password."""

import json
from types import SimpleNamespace

import pytest
import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import dcmread, uid

from radcarve.cli import main
from radcarve.export.dicom.objects import encode
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.readers import table
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import LOOPBACK, free_port, make_image
from tests.tiny import tiny_bundle

MIXED = "XR-24.7_a"


@pytest.fixture(scope="module")
def pacs(tmp_path_factory, program):
    program(PROGRAM)
    folder = tmp_path_factory.mktemp("pacs")
    (folder / "password").write_text("secret\n")
    images = {key: make_image(AccessionNumber=key, PatientID=key) for key in ("000123", MIXED, "BY-UID", "UNLISTED")}
    same_study = {"StudyInstanceUID": images["000123"].StudyInstanceUID, "AccessionNumber": "000123"}
    others = [
        make_image(Manufacturer="RadCarve", PatientID="000123", **same_study),
        make_image(SOPClassUID=uid.CTImageStorage, Modality="CT", AccessionNumber="CT-1"),
        *(make_image(AccessionNumber="SHARED", PatientID=patient) for patient in "ab"),
    ]
    orthanc = Orthanc(folder / "orthanc", AuthenticationEnabled=True, RegisteredUsers={"me": "secret"})
    with private_network(), orthanc, requests.Session() as http:
        http.trust_env, http.auth = False, ("me", "secret")
        for image in (*images.values(), *others):
            http.post(f"http://{LOOPBACK}:{orthanc.http_port}/instances", encode(image)).raise_for_status()
        login = ["--username", "me", "--password-file", str(folder / "password")]
        yield SimpleNamespace(url=orthanc.stow_rs["url"], login=login, images=images)


@pytest.fixture
def listing(pacs, tmp_path):
    rows = [
        "123,",
        f"{MIXED},",
        f",{pacs.images['BY-UID'].StudyInstanceUID}",
        "UNLISTED&limit=1,",
        "UN*,",
        "CT-1,",
        "SHARED,",
    ]
    path = tmp_path / "list.csv"
    path.write_text("Accession No,Study UID,File,Report\n" + "".join(f"{row},x.dcm,No effusion.\n" for row in rows))
    return path


def fetched(output):
    return {image.AccessionNumber: image for image in map(dcmread, output.glob("fetched/*/*"))}


def test_report_fetches_the_listed_studies_and_resumes(pacs, listing, tmp_path, monkeypatch, capsys):
    output, retrieved, retrieve = tmp_path / "out", [], DICOMwebClient.retrieve_instance
    options = ["-o", str(output), "--model", str(tiny_bundle(tmp_path / "tiny")), "--formats", "json"]
    command = ["report", pacs.url, "--studies", str(listing), *pacs.login, *options]

    def dropping_the_second(client, *uids):
        retrieved.append(uids)
        if len(retrieved) == 2:
            raise requests.ConnectionError
        return retrieve(client, *uids)

    monkeypatch.setattr(DICOMwebClient, "retrieve_instance", dropping_the_second)
    assert main(command) == 2
    assert "Run the same command again" in capsys.readouterr().err
    assert list(fetched(output)) == ["000123"]

    assert main(command) == 1
    assert len(retrieved) == 4
    assert {key: image.PixelData for key, image in fetched(output).items()} == {
        key: pacs.images[key].PixelData for key in ("000123", MIXED, "BY-UID")
    }
    assert [entry["status"] for entry in json.loads((output / "summary.json").read_text())["inputs"]] == [
        "reported"
    ] * 3
    log = capsys.readouterr().err
    for said in (
        "(line 2): fetched earlier",
        "(line 5): the server has no study with that accession",
        "(line 6): the accession has a sign that a search takes for a wildcard",
        "(line 7): the study has no radiograph",
        "(line 8): studies of more than one patient",
    ):
        assert said in log


def test_prepare_fetches_a_tables_studies(pacs, listing, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "require_frontal", lambda radiograph: None)
    assert main(["prepare", "table", str(listing), "--images", pacs.url, *pacs.login, "-o", str(tmp_path / "c")]) == 0
    samples = list(Corpus(tmp_path / "c").samples())
    assert [dcmread(sample.image).AccessionNumber for sample in samples] == ["000123", MIXED, "BY-UID"]
    assert json.loads((tmp_path / "c/stats.json").read_text())["skipped"] == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{url} --studies {table}", "it wants a login"),
        ("{url}-typo --studies {table} {login}", "not its DICOMweb root"),
        ("{closed} --studies {table}", "it cannot be reached"),
        ("{url} {login}", "needs --studies"),
        ("{url} --studies {table} --username me", "give either"),
        ("{url} --studies {table} --ca {table}", "--ca: the files must be PEM"),
        ("{with_password} --studies {table}", "not in the URL"),
        ("{table} --studies {table}", "--studies needs a DICOMweb address"),
    ],
)
def test_a_wrong_turn_is_named(pacs, listing, tmp_path, capsys, arguments, message):
    given = {"url": pacs.url, "table": listing, "login": " ".join(pacs.login)}
    given |= {"closed": f"http://{LOOPBACK}:{free_port()}", "with_password": pacs.url.replace("//", "//me:secret@")}
    assert main(["report", *arguments.format(**given).split(), "-o", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
