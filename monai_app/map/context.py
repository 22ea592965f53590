"""The folder that the image is built from. Its `app` and `models` suit the official packager too."""

import json
import logging
import re
import shutil
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from monai_app.map import manifests
from radcarve.api.model import load
from radcarve.bundle.backbones import locate
from radcarve.bundle.folder import STARTER
from radcarve.errors import RadCarveError
from radcarve.findings.sources import GROUP
from radcarve.models.pretrained import Backbone
from radcarve.runtime import native

_log = logging.getLogger(__name__)
CHECKOUT = Path(__file__).resolve().parents[2]
_PACKAGES = ("radcarve", "radcarve_ops", "monai_app")
_PINNED = ("torch", "torchvision", "tokenizers")
"""These run the model, so the image gets the releases that it was tried with."""
_MODEL_FOLDER = "radcarve"
_MARKER = ".radcarve-map-context"


@dataclass(frozen=True)
class Context:
    """A staged build context, with the version and the labels of the image to build from it."""

    folder: Path
    version: str
    labels: dict[str, str]


def stage(folder: Path, bundle: Path | None = None) -> Context:
    """Replaces an earlier context in `folder`. `bundle` is the model, by default the starter."""
    if not (CHECKOUT / "app.yaml").is_file():
        raise RadCarveError("the MAP is built from a checkout of the repository, not from an installed copy")
    config = yaml.safe_load((CHECKOUT / "app.yaml").read_text("utf-8"))
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    [sdk_version] = re.findall(r"monai-deploy-app-sdk==([\d.]+)", " ".join(project["dependencies"]))
    bundle = bundle or STARTER
    model = load(bundle, "cpu")
    notice = _notice(bundle)
    if native.kernels is None:  # The image gets the checkout's compiled copy.
        _log.warning("%s", native.MISSING)

    _empty(folder)
    _stage_application(folder / "app", project)
    _stage_model(folder / "models" / _MODEL_FOLDER, bundle, (model.network.config, model.network.calibration.kept))
    _stage_docs(folder / "docs", notice)
    for name, manifest in (
        ("app.json", manifests.app_manifest(config, sdk_version)),
        ("pkg.json", manifests.package_manifest(config, _MODEL_FOLDER)),
    ):
        (folder / name).write_text(f"{json.dumps(manifest, indent=2)}\n")
    shutil.copyfile(CHECKOUT / "app.yaml", folder / "app.yaml")
    shutil.copyfile(Path(__file__).with_name("Containerfile"), folder / "Containerfile")
    # Through text mode, since a first line that ends in CR names no interpreter.
    (folder / "tools").write_text(Path(__file__).with_name("tools.py").read_text(), newline="\n")
    # COPY keeps modes, and whatever the builder's umask, the image's user has to read everything.
    for path in folder.rglob("*"):
        path.chmod(0o755 if path.is_dir() or path == folder / "tools" else 0o644)
    return Context(folder, config["application"]["version"], manifests.labels(config, notice, model.info.sha256))


def _empty(folder: Path) -> None:
    if (folder / _MARKER).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise RadCarveError(f"{folder} holds other files; give a new folder for the build context")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()


def _stage_application(app: Path, project: dict[str, Any]) -> None:
    left_out = (STARTER, CHECKOUT / "monai_app" / "map")

    def ignore(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if name == "__pycache__" or Path(parent, name) in left_out]

    for package in _PACKAGES:
        shutil.copytree(CHECKOUT / package, app / package, ignore=ignore)
    shutil.copyfile(CHECKOUT / "monai_app" / "__main__.py", app / "__main__.py")
    # Without the local part, such as +cpu, so that the build is the chosen index's.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in _PINNED]
    (app / "requirements.txt").write_text("".join(f"{each}\n" for each in (*project["dependencies"], *pins)))
    # The packages are copied and not installed, so their finding sources are declared here.
    (declared := app / "radcarve_map.dist-info").mkdir()
    sources = "".join(f"{name} = {target}\n" for name, target in project["entry-points"][GROUP].items())
    (declared / "entry_points.txt").write_text(f"[{GROUP}]\n{sources}")


def _stage_model(target: Path, bundle: Path, config: object) -> None:
    """A backbone goes inside the bundle under its own name, which is where loading looks first."""
    shutil.copytree(bundle, target)
    for backbone in _backbones(config):
        inside = (target / backbone.source).resolve()
        if not inside.is_relative_to(target.resolve()):
            raise RadCarveError(
                f"the model names its backbone by the path {backbone.source}, which the image will not have; "
                "copy that folder into the model's own, and give its relative path as the source in the model's config"
            )
        if not inside.is_dir():
            shutil.copytree(locate(backbone, bundle), inside)


def _backbones(config: object) -> Iterator[Backbone]:
    if isinstance(config, Backbone):
        yield config
    elif isinstance(config, BaseModel | tuple):
        for value in config:  # A model gives each field as a tuple of its name and value.
            yield from _backbones(value)


def _stage_docs(docs: Path, notice: str) -> None:
    docs.mkdir()
    for name in ("README.md", "LICENSE"):
        shutil.copyfile(CHECKOUT / name, docs / name)
    where = f"{manifests.ENVIRONMENT['HOLOSCAN_MODEL_PATH']}/{_MODEL_FOLDER}"
    (docs / "NOTICE").write_text(f"{notice} The model card and the terms are in {where}.\n")


def _notice(bundle: Path) -> str:
    """The first line of the model's licence says what it may be used for."""
    licence = bundle / "LICENSE"
    terms = licence.read_text("utf-8", "replace").strip().partition("\n")[0].strip(" .") if licence.is_file() else ""
    return f"{terms or 'The weights state no licence'}. Not a medical device."
