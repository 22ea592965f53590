"""What the frozen, pretrained networks share.

RadCarve runs DINOv2 and GPT-2 from their published files with its own few layers, because importing transformers
takes far longer than a report does. The tests hold both to transformers' results.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

from pydantic import BaseModel, ConfigDict
from torch import nn

from radcarve.util.record import Record

Activation = Literal["gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh", "relu", "silu", "swish"]
ACTIVATIONS: dict[Activation, Callable[[], nn.Module]] = {
    "gelu": nn.GELU,
    "gelu_new": partial(nn.GELU, "tanh"),
    "gelu_fast": partial(nn.GELU, "tanh"),
    "gelu_pytorch_tanh": partial(nn.GELU, "tanh"),
    "relu": nn.ReLU,
    "silu": nn.SiLU,
    "swish": nn.SiLU,
}


class Backbone(Record):
    source: str
    """A Hugging Face id, or a folder. A relative folder is first looked for inside the model's own."""
    revision: str | None = None
    """The hub's commit or branch. Training fills it in."""
    sha256: str | None = None
    """The hash of the weights file. Training fills it in, and loading checks it."""


class PublishedConfig(BaseModel):
    """The fields of a backbone's config.json that shape the network, with transformers' names and defaults."""

    model_config = ConfigDict(extra="ignore", frozen=True)
