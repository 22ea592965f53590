"""Helpers for opening what release 0.1.0 stored. v0_1/write.py says how it was made.

The files under v0_1 never change. When a test here fails, mend the code or add a migration.
"""

import json
from pathlib import Path

from radcarve.cli import main

RELEASE = Path(__file__).with_name("v0_1")

RENAMED = {"bfloat16_features": "fast_features"}
"""Each field that has been renamed since, with the name under which its value is now found."""


def run(*arguments):
    return main([str(argument) for argument in arguments])


def read_json(path):
    return json.loads(Path(path).read_bytes())


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def lost(old, new, where=""):
    """The places at which `new` lacks something that `old` has. Fields may have been added."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = {key: new.get(key, new.get(RENAMED.get(key), "absent")) for key in old}
        return [place for key in old for place in lost(old[key], found[key], f"{where}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for index, each in enumerate(old) for place in lost(each, new[index], f"{where}/{index}")]
    return [] if old == new else [f"{where}: {old!r} became {new!r}"]


def example(name):
    """The text of a Python example in the release's documentation."""
    return (RELEASE / "examples" / f"{name}.txt").read_text(encoding="utf-8")
