"""The STOW-RS user agent (DICOM PS3.18 10.5), one object to a request."""

import json
import secrets
from dataclasses import dataclass
from http import HTTPStatus
from xml.etree import ElementTree

from pydicom import Dataset

from radcarve.export.dicom.objects import encode
from radcarve.node.config import StowRs
from radcarve.node.destinations.exchange import DUPLICATE_INSTANCE, Refused, Unconfirmed
from radcarve.node.destinations.posting import failure_for, post
from radcarve.node.destinations.web import DICOM_JSON

_DUPLICATES = (DUPLICATE_INSTANCE, 45070)
"""The standard's failure reason for an object that is already stored, and that of Azure's DICOM service."""
_ALL_STORED = (HTTPStatus.OK, HTTPStatus.CREATED, HTTPStatus.NO_CONTENT)
_STORED, _FAILED, _OTHER_FAILURES = "00081199", "00081198", "0008119A"
_INSTANCE, _REASON = "00081155", "00081197"


@dataclass(frozen=True)
class _Listed:
    """An item of the answer: the object that it names, if any, and whether and why that failed."""

    instance: str | None
    failed: bool
    reason: int | None


def store(destination: StowRs, dataset: Dataset) -> None:
    """Return once the destination has confirmed that it holds the object."""
    boundary = secrets.token_hex(16)
    headers = {
        "Accept": DICOM_JSON,
        "Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}',
    }
    opening, ending = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--"
    status, body = post(destination, "/studies", headers, opening.encode() + encode(dataset) + ending.encode())
    listed = _read_answer(body)
    ours = [item for item in listed or () if item.instance in (None, dataset.SOPInstanceUID)]
    if failures := [item for item in ours if item.failed and item.reason not in _DUPLICATES]:
        raise Refused("no reason given" if failures[0].reason is None else f"failure reason 0x{failures[0].reason:04X}")
    is_duplicate = status == HTTPStatus.CONFLICT and any(item.failed for item in ours)
    if status >= 400 and not is_duplicate:
        raise failure_for(status)
    # A proxy's login page answers 200 too, so an answer that lists nothing must be empty or be DICOM.
    if not ours and not (listed == [] and status in _ALL_STORED):
        raise Unconfirmed("the answer does not list the object as stored")


def _read_answer(body: bytes) -> list[_Listed] | None:
    """The items of a Store Instances Response, or None for anything else. Its stated media type is not relied on."""
    if not body.strip():
        return []
    try:
        sequences = _xml_sequences(body) if body.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] == b"<" else _json_sequences(body)
        return [
            _Listed(item.get(_INSTANCE), tag != _STORED, int(item[_REASON]) if item.get(_REASON) else None)
            for tag in (_STORED, _FAILED, _OTHER_FAILURES)
            for item in sequences.get(tag, ())
        ]
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError, ElementTree.ParseError):
        return None


def _json_sequences(body: bytes) -> dict[str, list[dict[str, str]]]:
    """PS3.18 F.2. Each sequence's items, as the first value of each attribute by its tag."""
    parsed = json.loads(body)
    [answer] = parsed if isinstance(parsed, list) else [parsed]
    return {
        f"{int(tag, 16):08X}": [
            {key: str(element["Value"][0]) for key, element in item.items() if element.get("Value")}
            for item in attribute.get("Value") or ()
            if isinstance(item, dict)
        ]
        for tag, attribute in answer.items()
    }


def _xml_sequences(body: bytes) -> dict[str, list[dict[str, str]]]:
    """The same from PS3.19 A.1, which some servers answer in whatever they are asked for."""
    root = ElementTree.fromstring(body.lstrip())
    if not root.tag.endswith("NativeDicomModel"):
        raise ValueError("not DICOM")
    return {
        attribute.attrib["tag"].upper(): [
            {element.attrib["tag"]: value for element in item if (value := element.findtext("{*}Value", "").strip())}
            for item in attribute.findall("{*}Item")
        ]
        for attribute in root
    }
