"""Sending objects to the PACS, by C-STORE or STOW-RS. No error repeats what the PACS said, which may name a patient."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from pydicom import Dataset

from monai_app.node.config import CStore, StowRs
from monai_app.node.destinations.c_store import associate
from monai_app.node.destinations.exchange import Refused, Send, Unavailable, Unconfirmed
from monai_app.node.destinations.stow_rs import store
from monai_app.node.destinations.web import dicomweb

__all__ = ["Refused", "Unavailable", "Unconfirmed", "connect", "dicomweb"]


def connect(destination: CStore | StowRs, title: str, objects: Sequence[Dataset]) -> AbstractContextManager[Send]:
    """Gives a function that returns only once the destination has confirmed that it holds the object.

    Both raise Refused or Unavailable. After Refused the function can be called again, and after Unavailable it cannot.
    """
    if isinstance(destination, CStore):
        return associate(destination, title, objects)
    return nullcontext(partial(store, destination))
