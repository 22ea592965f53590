"""The Python examples in the documentation of release 0.1.0, as they stood."""

import shutil

from tests.compatibility.stored import example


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
