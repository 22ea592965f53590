import socket

import pytest

from label_app.server.annotators import Users
from label_app.settings import read_pacs
from radcarve.cli import main
from tests.conftest import ROOT
from tests.label_app.server import write_phantoms
from tests.node.peers import LOOPBACK


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "give --studies"),
        (["--studies", "absent"], "neither a folder nor"),
        (["--studies", "studies", "--host", "192.0.2.1"], "needs --users and --certificate"),
        (["--studies", "studies", "--users", "absent"], "cannot read absent"),
        (["--studies", "studies", "--train-every", "0"], "--train-every must be more than 0"),
        (["--studies", "studies", "--workspace", "."], "inside the workspace"),
        (["--studies", "studies", "--certificate", "studies/0.png"], "must be PEM"),
        (["--rollback"], "is not a workspace"),
    ],
)
def test_wrong_usage_names_its_cause(options, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_phantoms(tmp_path / "studies", 1).parent)
    assert main(["label", *options]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "radcarve-labels").exists()


def test_a_port_in_use_is_named(tmp_path, capsys):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["label", "--studies", str(write_phantoms(tmp_path, 1)), "--port", str(port)]) == 2
    assert f"port {port}: Address already in use" in capsys.readouterr().err


def test_the_pacs_file_is_a_destination_or_a_nodes_config(tmp_path):
    whole = read_pacs(ROOT / "examples/node.yaml")
    text = "".join(f"{name}: {value}\r\n" for name, value in whole.model_dump(exclude_none=True).items())
    (tmp_path / "pacs.yaml").write_text(text, encoding="utf-8-sig")
    assert read_pacs(tmp_path / "pacs.yaml") == whole


def test_a_user_who_is_removed_is_out_at_once(tmp_path):
    users = Users(tmp_path / "users")
    users.add("first", "a test password")
    users.path.write_text(f"# exported\r\n\r\n{users.path.read_text().strip()} \r\n", encoding="utf-8-sig")
    assert users.verify("first", "a test password") and not users.verify("first", "another")
    users.path.write_text("")
    assert not users.verify("first", "a test password")


def test_a_bad_line_shuts_out_nobody_else(tmp_path, caplog):
    users = Users(tmp_path / "users")
    bad = f"# a note\nsecond:plain text\n:nameless\nthird:$2b$12${'z' * 53}\n"
    users.path.write_text(bad)
    users.add("first", "a test password")
    assert users.path.read_text().startswith(bad)
    assert users.verify("first", "a test password")
    assert not users.verify("second", "plain text") and not users.verify("third", "a test password")
    assert [message.split(", ")[1].split(" is")[0] for message in caplog.messages] == ["line 2", "line 3"]
