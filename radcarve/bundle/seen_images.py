"""The images that a model was trained or calibrated on, so that a draft of one can say so."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from radcarve.errors import ModelError
from radcarve.imaging.radiograph import Notice
from radcarve.util.record import Record, explain

SEEN_BEFORE = Notice(code="trained-on", message="The model was trained on this image, so the draft flatters it.")
_FILE = "configs/images.json"


class SeenImages(Record):
    """A short hash of each image's id. The file is optional, and is no part of the model's hash."""

    schema_version: Literal[1] = 1
    images: frozenset[str] = frozenset()

    def __contains__(self, image: str) -> bool:
        return _hash(image) in self.images

    @classmethod
    def read(cls, model: Path) -> Self:
        """Empty for a model that has no list."""
        try:
            return cls.model_validate_json((model / _FILE).read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, ValidationError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error.strerror
            raise ModelError(f"{model / _FILE} cannot be read ({cause}); the model works without it") from None

    @classmethod
    def add(cls, model: Path, images: Iterable[str]) -> None:
        """Add these ids to the model's list, which may have come from its base."""
        hashes = sorted(cls.read(model).images.union(map(_hash, images)))
        (model / _FILE).write_text(json.dumps({"schema_version": 1, "images": hashes}), encoding="utf-8")


def _hash(image: str) -> str:
    return hashlib.sha256(image.encode()).hexdigest()[:16]
