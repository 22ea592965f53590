"""What is sent for one delivery: an image's objects, a study's message, or what takes either back.

Whatever is about to be sent is first noted as held, since the node may die before the answer comes. The note is undone
only when the destination certainly did not take it. So a withdrawal may be needless, but is never missing.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import TypeAdapter
from pydicom import Dataset
from pydicom.errors import InvalidDicomError

from radcarve.export.dicom.source import Source, derive_uid, read_result
from radcarve.export.dicom.withdrawal import rejection_note
from radcarve.export.messages import fhir, hl7
from radcarve.export.messages.message import Message
from radcarve.imaging.loader import load_header
from radcarve.net.exchange import Refused, Unavailable, Unconfirmed
from radcarve.net.mllp import addressed
from radcarve.net.sending import connect
from radcarve.net.settings import CStore, Fhir, Mllp, StowRs
from radcarve.node.config import NodeConfig
from radcarve.node.monitoring import Metrics
from radcarve.node.outbox import MESSAGES, OBJECTS, Delivery, Outbox, Withdrawal
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies

_BY_HAND = "withdraw it there by hand"
_UNTRACKED = "it was sent before the queue listed what each destination holds"
_log = logging.getLogger(__name__)


class _Overtaken(Exception):
    """The delivery's subject has changed since it was read, so it starts again."""


class Sender:
    """Sends to one destination. Several threads may use it, each for another subject."""

    def __init__(self, config: NodeConfig, outbox: Outbox, spool: Spool, studies: Studies, metrics: Metrics) -> None:
        self._config, self._outbox, self._spool, self._studies, self._metrics = config, outbox, spool, studies, metrics
        self._name, self._to = outbox.destination, config.routes[outbox.destination]

    def send(self, delivery: Delivery) -> bool:
        """Finish the delivery or set it aside. Returns whether that took an answer from the destination.

        Raises:
            Refused, Unavailable: It is to be tried again.
        """
        try:
            if delivery.format != self._to.format and delivery.withdrawal:
                cause = _UNTRACKED if delivery.untracked else "it went by another protocol than the present one"
                return self.set_aside(delivery, f"{cause}; {_BY_HAND}")
            if delivery.format != self._to.format:
                return self._make_again(delivery)
            if isinstance(self._to, Fhir | Mllp):
                return self._send_message(delivery, self._to)
            return self._send_note(delivery, self._to) if delivery.withdrawal else self._send_objects(delivery)
        except _Overtaken:
            return False

    def expire(self) -> None:
        """Drop the waiting messages whose study has grown too old, even while the destination is down."""
        for delivery in self._outbox.stale(self._oldest()):
            self._expire(delivery)

    def set_aside(self, delivery: Delivery, cause: str) -> bool:
        """Leave it to the operator. Returns False, for `send`."""
        if self._outbox.move(delivery, "aside", cause):
            self._metrics.deliveries.labels(self._name, "set-aside").inc()
            kind = "the withdrawal from" if delivery.withdrawal else "the result for"
            _log.error("%s: %s %s is set aside: %s. See --list", delivery.job, kind, self._name, cause)
        return False

    def _send_objects(self, delivery: Delivery) -> bool:
        """Send each that is wanted, whatever becomes of the others. Raises the last failure."""
        unsent, held = delivery.unsent.split(), OBJECTS.validate_json(delivery.held or "[]")
        paths = {role: self._spool.result(delivery.job, role) for role in unsent if role in self._config.results.roles}
        try:
            untried = {
                role: (read_result(path), Source.of(load_header(path) or Dataset())) for role, path in paths.items()
            }
        except (FileNotFoundError, InvalidDicomError, ValueError):
            return self._make_again(delivery)
        failure: Exception | None = None
        while untried:
            try:
                with connect(self._to, self._config.listen.ae_title, [each for each, _ in untried.values()]) as send:
                    for role in list(untried):
                        dataset, source = untried.pop(role)
                        try:
                            self._offer_object(delivery, send, dataset, source, held)
                            unsent.remove(role)
                        except Refused as error:
                            failure = error
                        except Unconfirmed:
                            # Last next time, so that the others are sent even if this one takes the destination down.
                            unsent.append(unsent.pop(unsent.index(role)))
                            raise
                        finally:
                            self._outbox.update(delivery, unsent=" ".join(unsent))
            except Unconfirmed as error:
                if error.retry_after:
                    raise
                failure = error
            except Unavailable as error:
                # A destination that is gone just after it failed on an object may have crashed on that object.
                raise failure or error from None
        if failure:
            raise failure
        return self._done(delivery, "delivered")

    def _offer_object(
        self, delivery: Delivery, send: Callable[[Any], None], dataset: Dataset, source: Source, held: list[Source]
    ) -> None:
        before, after = list(held), held if source in held else [*held, source]
        try:
            self._offer(
                delivery, lambda: send(dataset), {"held": _json(OBJECTS, after)}, {"held": _json(OBJECTS, before)}
            )
        except Unconfirmed:
            held[:] = after
            raise
        held[:] = after

    def _send_note(self, delivery: Delivery, to: CStore | StowRs) -> bool:
        """Many a PACS stores a rejection note like any other object, and goes on showing what it rejects."""
        held, is_hidden = OBJECTS.validate_json(delivery.held or "[]"), to.honours_rejection_notes
        doubt = "it was sent a rejection note, but is not known to honour those" if held and not is_hidden else None
        if held:
            note = rejection_note(held)
            try:
                with connect(to, self._config.listen.ae_title, [note]) as send:
                    send(note)
            except Refused as error:
                if is_hidden:
                    raise
                doubt = f"it refused the rejection note ({error})"
        if delivery.untracked:
            doubt = _UNTRACKED
        if doubt and delivery.withdrawal == Withdrawal.ALL:
            self.set_aside(delivery, f"{doubt}; {_BY_HAND}")
        else:
            # What may still be shown is remembered, in case the image is withdrawn altogether.
            self._done(delivery, "withdrawn", held=delivery.held if doubt else None)
        return bool(held)

    def _send_message(self, delivery: Delivery, to: Fhir | Mllp) -> bool:
        held = MESSAGES.validate_json(delivery.held or "[]")
        message = self._studies.message(delivery.subject) or (held[-1].withdrawal() if held else None)
        if message and (delivery.taken or 0) < self._oldest():
            if not message.disowns(held):
                return self._expire(delivery)
            # A FHIR retraction touches only our own resources, but an ORU may be filed over the signed report.
            if isinstance(to, Mllp):
                return self.set_aside(delivery, f"the study is too old for a message to be safe; {_BY_HAND}")
            message = held[-1].withdrawal()
        content = message and derive_uid(message.seed, delivery.repeats)
        edition = delivery.edition + (content != delivery.content)
        if message is None or edition == delivery.confirmed:
            self._outbox.move(delivery, "done")
            return False
        earlier = [each for each in held if each.seed != message.issued(edition, ()).seed]
        issued = message.issued(edition, earlier)
        own, payload = [issued] if issued.images else [], encode_for(to, issued, earlier)
        with connect(to, self._config.listen.ae_title, [payload]) as send:
            offered = {"held": _json(MESSAGES, earlier + own), "content": content, "edition": edition}
            self._offer(delivery, lambda: send(payload), offered, {name: getattr(delivery, name) for name in offered})
        self._outbox.note_held(delivery, held=_json(MESSAGES, own), confirmed=edition)
        return self._done(delivery, "delivered" if own else "withdrawn")

    def _offer(
        self, delivery: Delivery, send: Callable[[], None], after: dict[str, Any], before: dict[str, Any]
    ) -> None:
        if not self._outbox.update(delivery, **after):
            raise _Overtaken
        try:
            send()
        except Unconfirmed:
            raise
        except (Refused, Unavailable):
            self._outbox.note_held(delivery, **before)
            raise

    def _make_again(self, delivery: Delivery) -> bool:
        """For a result that is lost, or is in a format that the destination no longer takes."""
        with self._spool.database.transaction():
            if self._outbox.move(delivery, "done"):
                self._studies.send_again(delivery.subject)
        return False

    def _oldest(self) -> float:
        return self._spool.database.clock.wall() - self._config.delivery.max_age_days * 86400

    def _expire(self, delivery: Delivery) -> bool:
        if self._outbox.move(delivery, "done"):
            self._metrics.deliveries.labels(self._name, "expired").inc()
            days = self._config.delivery.max_age_days
            _log.warning("%s: no message for %s, since the study is over %g days old", delivery.job, self._name, days)
        return False

    def _done(self, delivery: Delivery, result: str, **columns: object) -> bool:
        self._outbox.move(delivery, "done", None, **columns)
        self._metrics.deliveries.labels(self._name, result).inc()
        _log.info("%s: %s %s %s", delivery.job, result, "to" if result == "delivered" else "from", self._name)
        return True


def encode_for(to: Fhir | Mllp, message: Message, earlier: Sequence[Message] = ()) -> bytes:
    """The message as this destination gets it. A later ORU replaces `earlier` ones by itself."""
    if isinstance(to, Mllp):
        return addressed(to, hl7.encode(message))
    return fhir.encode(message, earlier, fhir.Naming(to.patient_system, to.accession_system, to.patient_reference))


def _json(kind: TypeAdapter[Any], items: Sequence[object]) -> str | None:
    return kind.dump_json(list(items)).decode() if items else None
