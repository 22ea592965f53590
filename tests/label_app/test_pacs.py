"""Studies from Orthanc over DICOMweb, and a label back to it, behind a login and TLS."""

import json
import subprocess

import highdicom as hd
import pytest
import requests
import trustme

from label_app.slicer.radcarve_slicer.client import Client, ServerError
from radcarve.export.dicom.objects import encode
from tests.export.checks import corners, pixelmed_errors, read_groups, texts, validator_errors
from tests.label_app.server import COMMAND, Server
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import LOOPBACK, get, make_image

NAME, PASSWORD = "Prüfer 1", "a test password"


def test_a_label_goes_from_dicomweb_to_the_pacs(tiny, tmp_path, program):
    program(PROGRAM)
    authority, users = trustme.CA(), tmp_path / "users"
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    subprocess.run([*COMMAND, "--users", users, "--add-user", NAME], input=PASSWORD, text=True, check=True)
    options = ["--model", tiny, "--users", users, "--certificate", tmp_path / "server.pem"]
    image, trusting = make_image(SeriesNumber=1), {"verify": str(tmp_path / "ca.pem")}
    login = {"auth": (NAME.encode(), PASSWORD), **trusting}

    with private_network(), Orthanc(tmp_path / "orthanc") as pacs, requests.Session() as http:
        http.trust_env = False
        others = ({"Modality": "CT"}, {"BodyPartExamined": "KNEE"}, {"ViewPosition": "LL"})
        for dataset in (image, *(make_image(SeriesNumber=1, **tags) for tags in others)):
            http.post(f"http://{LOOPBACK}:{pacs.http_port}/instances", encode(dataset)).raise_for_status()
        with Server(tmp_path, pacs.stow_rs["url"], *options) as server:
            for auth in (None, (NAME.encode(), "wrong")):
                assert server.request("GET", "/", auth=auth, **trusting).status_code == 401
            token = server.call("POST", "/auth/token", data={"username": NAME, "password": PASSWORD}, **trusting)
            header = {"Authorization": f"{token['token_type']} {token['access_token']}"}
            assert server.call("GET", "/datastore/", headers=header, **trusting)["total"] == 1
            assert {each["code"] for each in server.call("GET", "/radcarve/refused", **login)} == {
                "body-part-tag",
                "view-tag",
            }

            with pytest.raises(ServerError, match="give its certificate authority"):
                Client(server.url, NAME, PASSWORD).call("GET", "/radcarve/status", patience=240)
            slicer = Client(server.url, NAME, PASSWORD, str(tmp_path / "ca.pem"))
            users.write_text(f"no hash on this line\n{users.read_text()}")
            assert slicer.call("GET", "/radcarve/status", patience=240)["user"] == NAME

            study = server.call("POST", "/activelearning/random", **login)["id"]
            edit = server.call("GET", f"/radcarve/studies/{study}", **login)["edit"]
            edit |= {
                "boxes": {"spine": [100, 5, 140, 250]},
                "units": [{"id": 1, "regions": ["spine"], "text": "Bent."}],
                "lesions": [
                    {"id": 1, "finding": "opacity", "box": [150, 20, 190, 60], "accepted": False},
                    {"id": 2, "finding": "nodule", "box": [20, 30, 50, 70]},
                ],
            }
            assert server.request("POST", f"/radcarve/studies/{study}/send", **login).status_code == 409
            files = {"label": ("label.json", json.dumps(edit))}
            server.call("PUT", f"/datastore/label?image={study}", by="someone else", files=files, **login)
            assert server.call("POST", "/activelearning/random", **login) == {}
            files = {"label": ("label.json", json.dumps(edit | {"revision": 1}))}
            server.call("PUT", f"/datastore/label?image={study}", files=files, **login)
            stale, *sent = (
                server.request("POST", f"/radcarve/studies/{study}/send", json={"revision": revision}, **login)
                for revision in (1, 2, 2)
            )
            assert stale.status_code == 409 and "has since saved revision 2" in stale.text
            assert {answer.json()["message"] for answer in sent} == {"Revision 2 is in the PACS."}

            results = [each[1:] for each in pacs.instances() if each[0] == image.StudyInstanceUID and each[1] > 9000]
            assert [series for series, _ in results] == [9001, 9005]
            for series, instance in results:
                (tmp_path / f"{series}.dcm").write_bytes(get(pacs.http_port, f"/instances/{instance}/file").content)
            pacs.stop()
            assert server.request("POST", f"/radcarve/studies/{study}/send", **login).status_code == 502

    path = tmp_path / "9005.dcm"
    draft, label = hd.sr.srread(tmp_path / "9001.dcm"), hd.sr.srread(path)
    earlier = label.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert earlier.ReferencedSOPInstanceUID == draft.SOPInstanceUID
    assert [item.PersonName.family_name for item in label.ContentSequence if item.ValueType == "PNAME"] == [NAME]
    assert read_groups(path)["1. spine"].roi.value.tolist() == corners([100, 5, 140, 250])
    (lesion,) = (group for name, group in read_groups(path).items() if "lesion" in name)
    assert (lesion.roi.value.tolist(), lesion.finding_type.meaning) == (corners([20, 30, 50, 70]), "Nodule")
    assert "1. Bent." in texts(label) and label.VerificationFlag == "UNVERIFIED"
    assert validator_errors(path, program) + pixelmed_errors(path, program) == []
