"""The real server, with a model whose weights are random."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from monailabel.client import MONAILabelClient

import radcarve
from tests.label_app.server import Server, write_phantoms
from tests.node.peers import PATIENT_ID, PATIENT_NAME, make_image, save, wait_for

UNITS = [{"id": 101, "regions": ["left lower lung zone"], "text": "Left basilar opacity."}]


@pytest.fixture(scope="module")
def server(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("label")
    write_phantoms(folder / "studies/a/b", 24)
    save(make_image(), folder / "studies/no extension")
    (folder / "studies/notes.txt").write_text("no image")
    (folder / "studies/cut.png").write_bytes((folder / "studies/a/b/0.png").read_bytes()[:200])
    write_phantoms(folder / "outside", 1)
    with Server(folder, folder / "studies", "--model", tiny, "--validation-size", 2) as running:
        yield running
    assert not any(text in running.log.read_text() for text in (PATIENT_ID, PATIENT_NAME, "Traceback"))


@pytest.fixture
def edit(server, request):
    """Of a study that has a draft, and that no other test has."""
    for attempt in range(3):
        study = server.next(by=f"{attempt} {request.node.name}"[:64])
        if not (answer := server.call("POST", f"/infer/report?image={study}"))["blind"]:
            return answer["edit"]
    raise AssertionError("three blind studies in a row")


def test_the_standard_client_labels_a_study(server, tiny, tmp_path):
    client = MONAILabelClient(server.url, tmpdir=tmp_path, client_id="standard client")
    assert set(client.info()["models"]) == {"report", "describe"}
    sample = client.next_sample("random", {})
    answer = json.loads(client.infer("report", sample["id"], {})[1])
    image = server.workspace.parent / "studies" / sample["name"]
    assert answer["report"] == radcarve.load(tiny).report(image).model_dump(mode="json")

    (tmp_path / "edit.json").write_text(json.dumps(answer["edit"]))
    client.save_label(sample["id"], str(tmp_path / "edit.json"))
    label = server.label(sample["id"])
    assert (label["annotator"], label["revision"], label["model"]) == ("standard client", 1, answer["report"]["model"])
    assert [unit["regions"] for unit in label["units"]] == [unit["regions"] for unit in answer["report"]["units"]]
    assert {change for changes in label["changes"].values() for change in changes.values()} == {"accepted"}

    assert client.save_label(sample["id"], client.download_label(sample["id"], "final"))["revision"] == 2
    assert client.datastore()["objects"][sample["id"]]["labels"]["final"]["info"]["revision"] == 2


def test_nested_files_are_found_by_content(server):
    names = {info["name"] for info in server.studies().values()}
    assert names == {"no extension", "cut.png", *(f"a/b/{index}.png" for index in range(24))}


def test_annotators_who_ask_at_once_get_different_studies(server):
    names = [f"at once {number}" for number in range(5)]
    with ThreadPoolExecutor(len(names)) as pool:
        studies = list(pool.map(server.next, names))
    assert None not in studies and len(set(studies)) == len(names)
    assert [server.next(name) for name in names] == studies


def test_a_label_records_what_changed(server, edit):
    first, _, *rest = edit["units"]
    moved = next(iter(edit["boxes"]))
    boxes = {**edit["boxes"], moved: [1, 2, 170, 120]}
    assert server.save({**edit, "boxes": boxes, "units": [{**first, "regions": ["spine"]}, *rest, *UNITS]}).ok
    label = server.label(edit["study"])
    sets = {str(first["id"]): "changed", "101": "added"}  # The second had no text, so nobody was shown it.
    assert label["changes"]["sets"] == sets | {str(unit["id"]): "accepted" for unit in rest}
    assert label["changes"]["boxes"][moved] == "changed"
    assert label["statements"][-1] == {"text": UNITS[0]["text"], "regions": ["left lung", "left lower lung zone"]}


def test_a_stale_edit_conflicts_and_history_stays(server, edit):
    study = edit["study"]
    assert server.save(edit, "autosave", by="second").ok
    assert server.save({**edit, "units": UNITS}).ok
    assert server.case(study, by="second")["stale"]
    for tag in ("final", "autosave"):
        refused = server.save(edit, tag, by="second")
        assert refused.status_code == 409 and "first has saved revision 1" in refused.text
    assert server.save({**edit, "revision": 1, "skip_reason": "unsure"}, by="second").ok
    assert server.label(study, "1")["units"] == UNITS
    history = server.call("GET", f"/datastore/label/info?label={study}&tag=final")["history"]
    assert [(each["annotator"], each["skip_reason"]) for each in history] == [("first", None), ("second", "unsure")]


def test_a_label_that_is_sent_twice_is_stored_once(server, edit):
    assert [server.save(edit).json()["revision"] for _ in range(2)] == [1, 1]
    assert server.save(edit, by="second").status_code == 409


def test_a_truncated_file_stops_nobody(server, edit):
    draft = server.workspace / "drafts" / edit["draft"] / f"{edit['study']}.json"
    whole = draft.read_text()
    draft.write_text(whole[:100])
    (server.workspace / "training.json").write_text('{"schema_version": 1, "sta')
    assert server.save(edit).ok and server.status()["training"]["state"] == "idle"
    assert draft.read_text() == whole


def test_a_bad_label_is_refused_with_its_cause(server, edit):
    for change, cause in [
        ({"units": [{"id": 1, "regions": ["left lng"]}]}, "did you mean 'left lung'"),
        ({"units": [{"id": 1, "regions": [], "text": "Bent."}]}, "has no region"),
        ({"units": [{"id": 1, "regions": []}]}, "the label has no sentence"),
        ({"units": UNITS * 2}, "the same id"),
        ({"boxes": {"spine": [0, 0, 10, 300]}}, "leaves the image"),
        ({"boxes": {"spine": [9, 0, 3, 9]}}, "no area"),
        ({"boxes": {"spine": [0, 0, float("nan"), 9]}}, "finite"),
        ({"draft": "0" * 64}, "made no draft"),
        ({"draft": "../labels"}, "draft"),
        ({"skip_reason": " "}, "needs a reason"),
        ({"schema_version": 3}, "`schema_version` must be 1 or 2"),
        ({"unit": []}, "`unit` is not a field that the server knows"),
        ({"units": [{**UNITS[0], "text": "a" * 2001}]}, "the text of card 1 is longer than 2000 characters"),
        ({"boxes": {"spine": [0, "x", 5, 9]}}, "number 2 of the box of the spine must be a number"),
        ({"lesions": [{"id": 1, "box": [0, 0, 5, 9]}]}, "`finding` of lesion 1 is missing"),
        ({"lesions": [{"id": 1, "finding": "nodul", "box": [0, 0, 5, 9]}]}, "did you mean 'nodule'"),
        ({"lesions": [{"id": 1, "finding": "mass", "box": [0, 0, 5, 900]}]}, "the mass leaves the image"),
    ]:
        response = server.save(edit | change)
        assert response.status_code == 400 and cause in response.text, change
    path = f"/datastore/label?image={edit['study']}"
    assert "not JSON" in server.request("PUT", path, files={"label": ("label.nii.gz", b"\x1f\x8b")}).text
    assert server.case(edit["study"])["label"] is None


def test_describing_reads_the_annotators_boxes(server, edit):
    def describe(**params):
        return server.request("POST", f"/infer/describe?image={edit['study']}", data={"params": json.dumps(params)})

    missed = next(region for region in server.call("GET", "/radcarve/anatomy") if region not in edit["boxes"])
    assert "not detected" in describe(regions=[missed]).text
    assert describe(regions=[missed], boxes={missed: [10, 10, 60, 90]}).json().keys() == {"text", "notices"}
    assert describe(regions=[]).status_code == 400


def test_a_validation_study_never_shows_the_models_sets_or_text(server):
    study = next(study for study, info in server.studies().items() if info["blind"] and info["name"] != "cut.png")
    answer = server.call("POST", f"/infer/report?image={study}")
    assert answer["report"] is None and answer["edit"]["units"] == server.case(study)["edit"]["units"] == []
    params = {"params": json.dumps({"regions": list(answer["edit"]["boxes"])})}
    assert server.request("POST", f"/infer/describe?image={study}", data=params).status_code == 409
    assert "validation studies still need a label" in server.request("POST", "/train/").text


def test_scoring_covers_the_pool_and_uncertainty_chooses_from_it(server):
    server.call("POST", "/scoring/uncertainty")
    assert (
        wait_for(lambda: (state := server.call("GET", "/scoring/")["status"]) in ("DONE", "ERROR") and state) == "DONE"
    )
    studies = server.studies()
    assert [info["name"] for info in studies.values() if info["uncertainty"] is None] == ["cut.png"]
    assert [study["name"] for study in server.call("GET", "/radcarve/refused")] == ["cut.png", "notes.txt"]
    counts = server.status()["studies"]
    assert counts["files"] == sum(counts[each] for each in ("completed", "skipped", "remaining", "refused", "left_out"))
    assert (counts["files"], counts["unchecked"]) == (27, 0)
    taken = [studies[server.next(f"uncertain {number}", "uncertainty")] for number in range(5)]
    scores = [info["uncertainty"] for info in taken if not info["blind"]]
    assert len(scores) >= 3 and min(scores) > 0
    for strategy, cause in [("hunt", "no finding head"), ("random", "takes no finding")]:
        refused = server.request("POST", f"/activelearning/{strategy}", json={"finding": "edema"})
        assert refused.status_code == 400 and cause in refused.text


def test_no_request_reads_a_file_outside_the_studies(server):
    outside, study = str(server.workspace.parent / "outside/0.png"), next(iter(server.studies()))
    for method, path, options in [
        ("POST", "/infer/report", {"params": {"image": outside}}),
        ("POST", f"/infer/report?image={study}", {"data": {"params": json.dumps({"image": outside})}}),
        ("GET", "/datastore/image", {"params": {"image": outside}}),
        ("GET", "/datastore/label", {"params": {"label": "..", "tag": "final"}}),
        ("GET", "/panel/%2e%2e/command.py", {}),
        ("GET", "/logs/", {}),
        ("GET", "/model/report", {}),
        ("POST", "/reload", {}),
    ]:
        assert server.request(method, path, **options).status_code == 404, path


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.invalid"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.invalid"},
    ],
)
def test_other_origins_are_refused(server, headers):
    response = server.request("GET", "/info/", headers=headers)
    assert response.status_code == 403 and "access-control-allow-origin" not in response.headers


def test_malformed_requests_get_a_cause(server):
    study = next(iter(server.studies()))
    for status, path, options in [
        (400, f"/infer/report?image={study}", {"data": {"params": "[1]"}}),
        (400, "/infer/report", {"files": {"file": ("a.png", b"")}}),
        (400, "/activelearning/random", {"data": "{"}),
        (400, "/radcarve/check", {"json": {"study": study}}),
        (404, f"/infer/other?image={study}", {}),
        (404, "/activelearning/other", {}),
        (413, "/radcarve/check", {"data": b" " * (2**20 + 1)}),
    ]:
        response = server.request("POST", path, **options)
        assert (response.status_code, bool(response.json()["detail"])) == (status, True), path
