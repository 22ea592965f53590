"""How a config names a frozen, pretrained network."""

from radcarve.record import Record


class Backbone(Record):
    source: str
    """A Hugging Face id, or a folder. A relative folder is first looked for inside the model's own."""
    revision: str | None = None
    """The hub's commit or branch. Training fills it in."""
    sha256: str | None = None
    """The hash of the weights file. Training fills it in, and loading checks it."""
