"""The labels as a corpus for `radcarve train` and `radcarve evaluate`."""

from pathlib import Path
from typing import Any

import radcarve
from label_app.learning.samples import read_samples
from label_app.store.workspace import Workspace
from radcarve_training.data.corpus import CorpusManifest, write_corpus


def export(workspace: Workspace, output: Path) -> dict[str, Any]:
    vocabulary = radcarve.load(workspace.versions.folder(workspace.versions.serving()), "cpu").vocabulary
    return write_corpus(
        read_samples(workspace, vocabulary), CorpusManifest(kind="labels", vocabulary=vocabulary), output
    )
