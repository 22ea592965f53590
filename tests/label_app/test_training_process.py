from tests.label_app.server import Server, write_phantoms
from tests.node.peers import wait_for

UNITS = [{"id": 101, "regions": ["cardiac silhouette"], "text": "The heart is enlarged."}]


def test_training_starts_by_itself_and_can_be_cancelled(tiny, tmp_path):
    studies = write_phantoms(tmp_path / "studies", 4)
    with Server(tmp_path, studies, "--model", tiny, "--train-every", 4) as server:
        states = []
        while study := server.next():
            assert server.save({**server.case(study)["edit"], "units": UNITS}).ok
            states.append(server.status()["training"]["state"])
        assert states == ["idle", "idle", "idle", "running"]
        assert "already running" in server.request("POST", "/train/radcarve").text

        wait_for(lambda: server.call("GET", "/train/")["status"] == "RUNNING")
        server.call("DELETE", "/train/")
        assert (server.trained()["state"], server.status()["model"]["number"]) == ("stopped", 1)

        task = server.call("POST", "/train/radcarve", json={"bundle_path": str(studies)})
        assert "bundle_path" not in task["request"]
