"""`report` and `prepare table` with a DICOMweb address, against Orthanc behind a password."""

import io
import json
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import dcmread, uid

from radcarve.cli import main
from radcarve.export.dicom.objects import encode
from radcarve.net import dicomweb
from radcarve.net.fetch import Fetcher
from radcarve.net.settings import StowRs
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.readers import reports
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import LOOPBACK, chest, free_port, make_image, make_note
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
    assert {path.stat().st_mode & 0o077 for path in (output, *output.glob("fetched/**/*"))} == {0}
    log = capsys.readouterr().err
    for said in (
        "(row 2): fetched earlier",
        "(row 5): the server has no study with that accession",
        "(row 6): the accession has a sign that a search takes for a wildcard",
        "(row 7): the study has no radiograph",
        "(row 8): studies of more than one patient",
    ):
        assert said in log


def test_prepare_fetches_a_tables_studies(pacs, listing, tmp_path, monkeypatch):
    monkeypatch.setattr(reports, "require_frontal", lambda radiograph: None)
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
        ("http://pacs.invalid/dicom-web --studies {table} {login}", "plain http would show the login"),
        ("{url} --studies {table} --username me --password secret", "--password-file: give the path of a file"),
        ("https://me:secret --studies {table}", "give the DICOMweb root"),
        ("{url} --studies {table} --token-file {token}", "must hold one line"),
    ],
)
def test_a_wrong_turn_is_named(pacs, listing, tmp_path, capsys, arguments, message):
    given = {"url": pacs.url, "table": listing, "login": " ".join(pacs.login)}
    given |= {"closed": f"http://{LOOPBACK}:{free_port()}", "with_password": pacs.url.replace("//", "//me:secret@")}
    given["token"] = tmp_path / "token"
    given["token"].write_text("secret\u2028é")
    assert main(["report", *arguments.format(**given).split(), "-o", str(tmp_path / "out")]) == 2
    said = capsys.readouterr().err
    assert message in said and "secret" not in said
    assert not (tmp_path / "out").exists()


def test_a_rerun_drops_what_the_pacs_has_corrected_rejected_or_removed(tmp_path, program):
    program(PROGRAM)
    study = {"StudyInstanceUID": uid.generate_uid(), "AccessionNumber": "KEPT"}
    kept, rejected, removed = (make_image(chest() // number, **study) for number in (1, 2, 3))
    misfiled, moved = make_image(AccessionNumber="MISFILED"), make_image(AccessionNumber="MOVED")
    (tmp_path / "list.csv").write_text("accession\nKEPT\nMISFILED\nMOVED\n")
    options = ["-o", str(tmp_path / "out"), "--model", str(tiny_bundle(tmp_path / "tiny")), "--formats", "json"]

    def rerun():
        main(["report", orthanc.stow_rs["url"], "--studies", str(tmp_path / "list.csv"), *options])
        held = sorted((each.SOPInstanceUID, each.PatientID) for each in map(dcmread, tmp_path.glob("out/fetched/*/*")))
        drafts = [json.loads(path.read_text())["image"]["id"] for path in tmp_path.glob("out/*/report.json")]
        assert sorted(drafts) == [image for image, _ in held]
        return held

    with private_network(), Orthanc(tmp_path / "orthanc") as orthanc:
        for image in (kept, rejected, removed, misfiled, moved):
            orthanc.upload(image)
        assert len(rerun()) == 5
        for image in (removed, misfiled, moved):
            orthanc.delete(image)
        misfiled.PatientID, moved.AccessionNumber = "RIGHT", "UNLISTED"
        for dataset in (misfiled, moved, make_note(rejected)):
            orthanc.upload(dataset)
        assert rerun() == sorted((each.SOPInstanceUID, each.PatientID) for each in (kept, misfiled))


@pytest.mark.parametrize(("series", "expected"), [(3, 9), (1, None)])
def test_a_server_that_caps_its_answers_is_asked_by_series_or_is_said_to_cut_them_short(
    tmp_path, program, series, expected
):
    program(PROGRAM)
    with private_network(), Orthanc(tmp_path / "orthanc", LimitFindInstances=5) as orthanc:
        for number in range(9):
            orthanc.upload(
                make_image(chest(32), StudyInstanceUID="2.25.1", SeriesInstanceUID=f"2.25.2{number % series}")
            )
        with dicomweb.open_client(StowRs(**orthanc.stow_rs)) as client:
            result = Fetcher(client, tmp_path / "fetched").fetch("study uid", "2.25.1")
    if expected:
        assert (result.new_files, result.problem) == (expected, None)
    else:
        assert f"cut its answer short, and listed {result.new_files} of the study's 9" in result.problem


def test_a_search_is_paged_and_waits_and_takes_up_a_new_token(tmp_path, monkeypatch):
    token, waits, studies = (
        tmp_path / "token",
        [],
        [{"0020000D": {"vr": "UI", "Value": [f"2.25.{n}"]}} for n in range(5)],
    )
    token.write_text("old")
    script = [(429, {"Retry-After": "7"}), (429, {}), (401, {})]

    def answer(adapter, request, **_):
        response, offset = requests.Response(), int(parse_qs(urlsplit(request.url).query)["offset"][0])
        response.status_code, headers = script.pop(0) if script else (200, {"Content-Type": "application/dicom+json"})
        assert request.headers["Authorization"] == f"Bearer {'new' if response.status_code == 200 else 'old'}"
        if response.status_code == 401:
            token.write_text("new")
        response.headers.update(headers)
        response.raw = io.BytesIO(json.dumps(studies[offset : offset + 2]).encode())
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", answer)
    monkeypatch.setattr(dicomweb.time, "sleep", waits.append)
    with dicomweb.open_client(StowRs(protocol="stow-rs", url=f"http://{LOOPBACK}", token_file=token)) as client:
        assert (len(dicomweb.search(client.search_for_studies, "StudyInstanceUID")), waits) == (5, [7, 4])
