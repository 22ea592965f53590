import subprocess
import sys
from importlib.metadata import EntryPoint

import pytest

from radcarve import cli


def test_help_imports_nothing_heavy():
    check = "import sys, radcarve.cli as c; print(c.build_parser().format_help()); assert 'torch' not in sys.modules"
    text = subprocess.run([sys.executable, "-c", check], check=True, capture_output=True, text=True).stdout
    assert "report" in text and "cannot be loaded" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "typo", "-o", "out"], "the input typo does not exist"),
        (["report", ".", "-o", "out", "--formats", "pdf"], "unknown format 'pdf'; the formats are json, sr"),
        (["show", "."], "cannot read summary.json"),
    ],
)
def test_wrong_usage(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert cli.main(arguments) == 2
    assert capsys.readouterr().err.startswith(f"radcarve: error: {message}")
    assert not list(tmp_path.iterdir())


def test_a_command_that_cannot_be_imported_says_why(monkeypatch, capsys):
    monkeypatch.setattr(cli, "entry_points", lambda group: [EntryPoint("extra", "not_installed:register", group)])
    assert cli.main(["extra", "--option", "1"]) == 2
    assert "No module named 'not_installed'" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["", "-o", "out"], [".", "-o", ""], [".", "-o", "out", "--model", ""]])
def test_an_empty_path_is_not_the_current_folder(capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        cli.build_parser().parse_args(["report", *arguments])
    assert "the path is empty" in capsys.readouterr().err
