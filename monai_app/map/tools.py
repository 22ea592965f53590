#!/usr/bin/env python3
"""The image's entry point.

With no command     run the application, passing on any options
serve CONFIG        run the DICOM node with the image's model; --check prints its settings instead
show [app|pkg]      print both manifests, or one
extract             copy the application, manifests, models and docs to /var/run/holoscan/export;
                    when that holds folders named app, config, models or docs, copy only those
env                 print the environment
help                print this
"""

import json
import os
import resource
import shutil
import sys
from contextlib import suppress
from pathlib import Path

_MANIFESTS = {"app": "etc/holoscan/app.json", "pkg": "etc/holoscan/pkg.json"}
_EXPORTS = {
    "app": ["opt/holoscan/app"],
    "config": [*_MANIFESTS.values(), "var/holoscan/app.yaml"],
    "models": ["opt/holoscan/models"],
    "docs": ["opt/holoscan/docs"],
}


def main(arguments: list[str], root: Path) -> int:
    manifests = {name: json.loads((root / path).read_text()) for name, path in _MANIFESTS.items()}
    python, application = json.loads(manifests["app"]["command"])
    match arguments:
        case ["serve", *_]:
            os.environ["PYTHONPATH"] = application
            _hand_over([python, "-m", "monai_app.node", *arguments], root)
        case ["show"]:
            print(json.dumps(manifests, indent=2))
        case ["show", name] if name in manifests:
            print(json.dumps(manifests[name], indent=2))
        case ["extract"]:
            return _extract(root)
        case ["env"]:
            print("\n".join(f"{name}={value}" for name, value in sorted(os.environ.items())))
        case ["help"]:
            print(__doc__)
        case [command, *_] if not command.startswith("-"):
            print(f"cannot understand {' '.join(arguments)!r}\n\n{__doc__}", file=sys.stderr)
            return 2
        case _:
            _raise_stack_limit()
            _hand_over([python, application, *arguments], root)
    return 0


def _hand_over(command: list[str], root: Path) -> None:
    """The command replaces this process, so it gets the signals and its exit code is the container's."""
    print((root / "opt/holoscan/docs/NOTICE").read_text(), end="", file=sys.stderr, flush=True)
    os.execvp(command[0], command)


def _raise_stack_limit() -> None:
    """Holoscan asks for 32 MiB, and containers start with 8."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if 0 <= soft < 2**25:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_STACK, (2**25, hard))


def _extract(root: Path) -> int:
    export = root / "var/run/holoscan/export"
    if not export.is_dir():
        print(f"mount a folder at {export} to extract into", file=sys.stderr)
        return 2
    try:
        for part in [part for part in _EXPORTS if (export / part).is_dir()] or _EXPORTS:
            for source in (root / path for path in _EXPORTS[part]):
                _copy(source, export / part if source.is_dir() else export / part / source.name)
    except OSError as error:
        print(f"cannot write to {error.filename} as user {os.getuid()}: {error.strerror}", file=sys.stderr)
        return 1
    return 0


def _copy(source: Path, target: Path) -> None:
    """Not copytree, which sets the mode of a mounted folder that this user does not own."""
    if source.is_dir():
        for child in source.iterdir():
            _copy(child, target / child.name)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], Path(__file__).resolve().parents[2]))
