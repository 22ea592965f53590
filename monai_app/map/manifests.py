"""`app.json`, `pkg.json` and the image's labels, from `app.yaml`.

They follow the MAP specification. Where the official packager writes a field in another way, they follow the
packager, since that is what `monai-deploy run` reads.
"""

import json
from typing import Any

_API_VERSION = "1.0.0"
_APP, _MODELS, _WORK = "/opt/holoscan/app", "/opt/holoscan/models", "/var/holoscan"
ENVIRONMENT = {
    "HOLOSCAN_APPLICATION": _APP,
    "HOLOSCAN_INPUT_PATH": f"{_WORK}/input",
    "HOLOSCAN_OUTPUT_PATH": f"{_WORK}/output",
    "HOLOSCAN_WORKDIR": _WORK,
    "HOLOSCAN_MODEL_PATH": _MODELS,
    "HOLOSCAN_CONFIG_PATH": f"{_WORK}/app.yaml",
    "HOLOSCAN_APP_MANIFEST_PATH": "/etc/holoscan/app.json",
    "HOLOSCAN_PKG_MANIFEST_PATH": "/etc/holoscan/pkg.json",
    "HOLOSCAN_DOCS": "/opt/holoscan/docs",
    "HOLOSCAN_LOGS": f"{_WORK}/logs",
}


def app_manifest(config: dict[str, Any], sdk_version: str) -> dict[str, Any]:
    application = config["application"]
    return {
        "apiVersion": _API_VERSION,
        "type": "application",
        "command": json.dumps(["python3", _APP]),
        "environment": ENVIRONMENT,
        "input": {"path": "input/", "formats": application["input-formats"]},
        "output": {"path": "output/", "formats": application["output-formats"]},
        "readiness": None,
        "liveness": None,
        "sdk": "monai-deploy",
        "sdkVersion": sdk_version,
        "timeout": 0,
        "version": application["version"],
        "workingDirectory": _WORK,
    }


def package_manifest(config: dict[str, Any], model_folder: str) -> dict[str, Any]:
    return {
        "apiVersion": _API_VERSION,
        "applicationRoot": _APP,
        "modelRoot": _MODELS,
        "models": {model_folder: f"{_MODELS}/{model_folder}"},
        "resources": config["resources"],
        "version": config["application"]["version"],
        "platformConfig": "dgpu",
    }


def labels(config: dict[str, Any], notice: str, model_sha256: str) -> dict[str, str]:
    return {
        "org.opencontainers.image.title": config["application"]["title"],
        "org.opencontainers.image.version": config["application"]["version"],
        "org.opencontainers.image.description": f"Drafts chest radiograph reports. {notice}",
        "radcarve.model.sha256": model_sha256,
    }
