"""Every package that the code imports is declared, so that none is installed only by another's favour."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = SETTINGS["tool"]["importlinter"]["root_packages"]
EXTRAS = SETTINGS["project"]["optional-dependencies"]


def imports(folders):
    """Each imported top-level name, with a file that imports it. 3D Slicer brings its own packages."""
    found = {}
    for path in (path.relative_to(ROOT) for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in () if "slicer" in path.parts else ast.walk(ast.parse((ROOT / path).read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0]: path for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found[node.module.partition(".")[0]] = path
    ours = {*PACKAGES, "benchmarks", "docs", "radcarve_slicer", "scripts", "tests"}
    return {name: path for name, path in found.items() if name not in sys.stdlib_module_names | ours}


def undeclared(folders, extras):
    requirements = [*SETTINGS["project"]["dependencies"], *(line for extra in extras for line in EXTRAS[extra])]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    providers = packages_distributions()
    return {
        name: str(path)
        for name, path in imports(folders).items()
        if not declared & {canonicalize_name(each) for each in providers.get(name, [name])}
    }


def test_the_packages_import_only_what_is_declared_for_users():
    assert undeclared(PACKAGES, EXTRAS.keys() - {"dev"}) == {}


def test_the_tests_and_benchmarks_import_only_what_is_declared():
    assert undeclared(["tests", "benchmarks"], EXTRAS) == {}


def test_an_undeclared_import_is_found():
    assert "pytest" in undeclared(["tests"], extras=[])
