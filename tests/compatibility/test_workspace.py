"""A labelling workspace of release 0.1.0, and that release's example of the routes."""

from pathlib import Path

from radcarve_training.data.corpus import Corpus
from tests.compatibility.stored import example, lost, read_json, read_lines, run
from tests.label_app.server import Server


def test_a_workspace_serves_all_its_work_and_takes_more(stored, tmp_path):
    old = stored["workspace"]
    labels = [read_json(path) for path in sorted(Path("workspace/labels").glob("*/*.json"))]
    (revised,) = (label for label in labels if label["revision"] == 2)
    with Server(tmp_path, "studies", "--validation-size", 3, "--device", "cpu") as server:
        for label in labels:
            assert lost(label, server.label(label["study"], label["revision"])) == []
        history = server.call("GET", f"/datastore/label/info?label={revised['study']}&tag=final")["history"]
        assert [entry["annotator"] for entry in history] == ["first", "zweite Prüferin"]
        blind = {study: info["blind"] for study, info in server.studies().items()}
        assert blind == {study: info["blind"] for study, info in old["studies"].items()}

        # The autosave is still its annotator's, and can be finished against the draft that it began as.
        study = old["autosave"]["study"]
        assert server.next() == study
        edit = server.case(study)["edit"]
        assert lost(old["autosave"], edit) == []
        assert server.save(edit).ok and server.label(study)["revision"] == 1
        assert server.save(server.case(revised["study"])["edit"]).ok
        assert server.label(revised["study"])["revision"] == 3

        names = {}
        exec(example("label_client").replace("http://127.0.0.1:8000", server.url), names)
        label = server.label(names["study"])
        assert label["annotator"] == "reader 1" and label["units"][-1]["text"] == "The trachea is midline."


def test_a_workspace_keeps_its_models(stored, capsys):
    def serving(*options):
        assert run("label", "--workspace", "workspace", *options) == 0
        lines = capsys.readouterr().out.splitlines()
        assert len(lines) == len(list(Path("workspace/models").glob("*/configs")))
        return next(line.split()[0] for line in lines if "serves" in line)

    assert serving("--versions") == stored["workspace"]["serving"]
    last = str(len(read_json("workspace/models.json")["versions"]))
    assert serving("--rollback", last) == last != stored["workspace"]["serving"]


def test_a_workspace_exports_the_same_labels(stored):
    assert run("label", "--workspace", "workspace", "--studies", "studies", "--export", "again") == 0
    fields = ("id", "split", "boxes", "sets", "statements")
    old = [{key: each[key] for key in fields if key in each} for each in read_lines("corpora/labels/samples.jsonl")]
    assert lost(old, [sample.model_dump(mode="json") for sample in Corpus(Path("again")).samples()]) == []
