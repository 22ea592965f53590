"""`make` says what is wrong with a machine before it installs anything."""

import subprocess
import sys
import tomllib

import pytest

from scripts.check_platform import NEWEST_PYTHON, OLDEST_PYTHON, problem
from tests.conftest import ROOT

DEBIAN_12 = ("linux", ("glibc", "2.36"))


@pytest.mark.parametrize(
    ("needs", "python", "system", "words"),
    [
        (["sdk", "label"], (3, 12), ("linux", ("glibc", "2.35")), ""),
        (["sdk"], (3, 13), DEBIAN_12, ""),
        ([], (3, 11), ("darwin", ("", "")), ""),
        (["sdk"], (3, 11), ("darwin", ("", "")), "runs only on Linux"),
        ([], (3, 9), ("linux", ("glibc", "2.34")), "this system has glibc 2.34. Run RadCarve's container image"),
        ([], (3, 12), ("linux", ("", "")), "another C library"),
        ([], (3, 10), DEBIAN_12, "PYTHON=python3.12"),
        ([], (3, 14), DEBIAN_12, "RadCarve needs Python 3.11 to 3.13, and this is 3.14"),
        (["label"], (3, 13), DEBIAN_12, "needs Python 3.11 to 3.12"),
    ],
)
def test_the_limits(needs, python, system, words):
    found = problem(needs, python, *system)
    assert words in found and bool(found) == bool(words)


def test_the_packages_metadata_agrees():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">=3.{OLDEST_PYTHON[1]},<3.{NEWEST_PYTHON[1] + 1}"


@pytest.mark.parametrize(("target", "minor"), [("install", 14), ("demo", 14), ("map", 10), ("label", 13), ("test", 13)])
def test_make_stops_before_it_makes_an_environment(tmp_path, program, target, minor):
    """The stand-in for Python runs a script under another version number, and cannot make an environment."""
    run = f"import runpy, sys; sys.version_info = (3, {minor}); del sys.argv[0]; "
    run += "runpy.run_path(sys.argv[0], run_name='__main__')"
    (tmp_path / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -c "{run}" "$@"\n')
    (tmp_path / "python").chmod(0o755)
    command = [program("make"), target, f"PYTHON={tmp_path}/python", f"VENV={tmp_path}/venv", f"DEMO={tmp_path}/demo"]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode != 0
    assert f"and this is 3.{minor}. Install Python 3.12" in ran.stderr
    assert "-m venv" not in ran.stdout
