"""The package works away from the checkout. Its dependencies come from the test environment."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CHECK = """
import sys, radcarve, radcarve_ops, radcarve_training.runs.recipe, monai_app
for package in (radcarve, radcarve_ops, radcarve_training, monai_app):
    assert package.__file__.startswith(sys.argv[1]), package.__file__
radcarve_training.runs.recipe.load_recipe("starter")
from radcarve.cli import main
sys.exit(main(["report", sys.argv[2], "-o", "out"]))
"""


def run(*command, **options):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory, program):
    """The tracked files as they stand, in a repository of their own."""
    git, copy = program("git"), tmp_path_factory.mktemp("repository")
    for name in run(git, "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run(git, "init", cwd=copy)
    run(git, "add", ".", cwd=copy)
    run(git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "test", cwd=copy)
    return copy


@pytest.mark.parametrize(("source", "compiler"), [("wheel", "gcc"), ("git", "no-such-compiler")])
def test_an_installed_copy_reports_on_a_radiograph(source, compiler, repository, sample, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    requirement, site = f"git+{repository.as_uri()}", tmp_path / "site"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement)
    assert bool(list(site.rglob("_kernels.*"))) == (compiler == "gcc" and platform.machine() == "x86_64")

    run(sys.executable, "-c", CHECK, site, sample, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)})
    assert {path.name for path in (tmp_path / "out").rglob("*")} >= {"summary.json", "report.json", "regions.dcm"}
    assert "non-commercial research" in next(site.glob("radcarve-*.dist-info/METADATA")).read_text(encoding="utf-8")

    packaged = {"radcarve", "radcarve_ops", "radcarve_training", "monai_app", "label_app"}
    tracked = [name for name in run("git", "ls-files", cwd=repository).splitlines() if name.split("/")[0] in packaged]
    assert [name for name in tracked if not (site / name).exists()] == []
