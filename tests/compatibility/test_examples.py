"""The Python examples in the documentation of release 0.1.0, as they stood."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.compatibility.stored import example, read_json


def test_the_example_in_the_readme(stored, sample, capsys):
    shutil.copy(sample, "chest.dcm")
    names = {}
    exec(example("readme"), names)
    assert len(capsys.readouterr().out.splitlines()) == len(names["report"].sentences) > 0


def test_the_example_of_the_api_with_a_good_file_and_a_bad_one(stored, sample, capsys):
    shutil.copy(sample, "chest.dcm")
    exec(example("api"), {})
    assert "'right lung': " in capsys.readouterr().out
    shutil.copy("scans/truncated.dcm", "chest.dcm")
    exec(example("api"), {})
    words = capsys.readouterr().out.split()
    assert (words[0], words[-1]) == ("truncated", "True")


def test_the_example_of_the_operators(stored, sample):
    shutil.rmtree("scans")
    Path("scans").mkdir()
    shutil.copy(sample, "scans")
    result = subprocess.run([sys.executable, "-c", example("operators")], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    (entry,) = read_json("out/summary.json")["inputs"]
    assert set(entry["outputs"]) == {"json", "sr", "narrative"}
    assert all(Path("out", path).stat().st_size for path in entry["outputs"].values())
