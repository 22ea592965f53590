"""Runs the build with Docker, Podman or Buildah."""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from monai_app.map.context import Context
from radcarve.errors import RadCarveError

ENGINES = ("docker", "podman", "buildah")
_PIP_SETTINGS = ("index-url", "extra-index-url", "trusted-host", "proxy", "timeout", "default-timeout", "retries")


def find_engine() -> str:
    """The first that answers: a Docker client is often installed without its engine."""
    for engine in ENGINES:
        if shutil.which(engine) and subprocess.run([engine, "info"], capture_output=True).returncode == 0:
            return engine
    raise RadCarveError("building the MAP needs Docker, Podman or Buildah, and `info` works for none of them")


def build(engine: str, context: Context, tag: str, base: str | None, options: Sequence[str]) -> int:
    """Returns the engine's exit code."""
    if not shutil.which(engine):
        raise RadCarveError(f"{engine} is not installed")
    with tempfile.TemporaryDirectory() as secrets:
        command = [engine, "build", "--file", str(context.folder / "Containerfile"), "--tag", tag]
        command += [f"--label={name}={value}" for name, value in context.labels.items()]
        command += [f"--build-arg=BASE_IMAGE={base}"] if base else []
        command += [f"--secret=id={name},src={path}" for name, path in _pip_secrets(Path(secrets)).items()]
        environment = {**os.environ, "DOCKER_BUILDKIT": "1"}
        return subprocess.run([*command, *options, str(context.folder)], env=environment).returncode


def _pip_secrets(folder: Path) -> dict[str, Path]:
    """This machine's mirror, proxy and certificates, less the folders that a build cannot see."""
    listed = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    lines = (line.partition("=") for line in listed.splitlines())
    found = {key: ast.literal_eval(value) for key, _, value in lines if value}
    settings = {
        key.removeprefix(section): value
        for section in ("global.", "install.", ":env:.")
        for key, value in found.items()
        if key.startswith(section)
    }
    kept = {
        name: " ".join(word for word in settings.get(name, "").split() if not word.startswith(("file:", "/")))
        for name in _PIP_SETTINGS
    }
    secrets = {"pip-conf": folder / "pip.conf"}
    if Path(settings.get("cert", "")).is_file():
        secrets["pip-cert"], kept["cert"] = Path(settings["cert"]), "/run/secrets/pip-cert"
    secrets["pip-conf"].write_text("[global]\n" + "".join(f"{key} = {value}\n" for key, value in kept.items() if value))
    return secrets
