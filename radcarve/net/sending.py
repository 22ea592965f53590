"""Sending results by C-STORE, STOW-RS, FHIR or MLLP. No error repeats what the peer said, which may name a patient."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from radcarve.net import dimse, mllp, web
from radcarve.net.exchange import Send
from radcarve.net.settings import CStore, Destination, Fhir, Mllp, StowRs


def connect(destination: Destination, title: str, objects: Sequence[Any]) -> AbstractContextManager[Send]:
    """Gives a function that returns only once the destination has confirmed that it holds the object.

    Both raise Refused or Unavailable. After Refused the function can be called again, and after Unavailable it cannot.
    """
    match destination:
        case CStore():
            return dimse.associate(destination, title, objects)
        case StowRs():
            return nullcontext(partial(web.store, destination))
        case Fhir():
            return nullcontext(partial(web.transact, destination))
        case Mllp():
            return nullcontext(partial(mllp.send, destination))
