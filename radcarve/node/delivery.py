"""Delivery to one destination: an image's objects, a study's message, or what takes either back.

Whatever is about to be sent is first noted as held, since the node may die before the answer comes. The note is undone
only when the destination certainly did not take it. So a withdrawal may be needless, but is never missing.
"""

import logging
import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from pydantic import TypeAdapter
from pydicom import Dataset
from pydicom.errors import InvalidDicomError

from radcarve.export.dicom.source import Source, derive_uid, read_result
from radcarve.export.dicom.withdrawal import rejection_note
from radcarve.export.messages import fhir, hl7
from radcarve.export.messages.message import Message
from radcarve.imaging.loader import load_header
from radcarve.net.exchange import Refused, Send, Unavailable, Unconfirmed
from radcarve.net.mllp import addressed
from radcarve.net.sending import connect
from radcarve.net.settings import CStore, Fhir, Mllp, StowRs
from radcarve.node.config import NodeConfig
from radcarve.node.logs import describe
from radcarve.node.monitoring import Metrics
from radcarve.node.outbox import MESSAGES, OBJECTS, Delivery, Outbox, Withdrawal
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies

OVERTAKE_SECONDS = 2
_BY_HAND = "withdraw it there by hand"
_UNTRACKED = "it was sent before the queue listed what each destination holds"
_log = logging.getLogger(__name__)


class _Overtaken(Exception):
    """The delivery's subject has changed since it was read, so it starts again."""


class Dispatcher:
    """No result waits for one that the destination chokes on.

    A delivery that fails backs off by itself, and those that have failed least go first. They are sent one after
    another, but one that is taking long is overtaken on another connection. Only a destination that cannot be reached,
    or that asks for it, pauses them all. Each destination has a Dispatcher, which shares nothing with the others.
    """

    def __init__(self, config: NodeConfig, name: str, spool: Spool, studies: Studies, metrics: Metrics) -> None:
        self._config, self._name, self._spool, self._studies, self._metrics = config, name, spool, studies, metrics
        self._to, self._outbox, self._clock = config.routes[name], Outbox(spool), spool.database.clock
        self._max_connections = self._to.max_connections or config.delivery.max_connections
        self._pool = ThreadPoolExecutor(self._max_connections, f"delivery to {name}")
        self._running: dict[Future[None], Delivery] = {}
        self._lock, self._outages = threading.Lock(), 0
        self._paused_until = self._next_retry = -math.inf

    def is_failing(self) -> bool:
        """Whether something waits while the destination is out of reach, or waits for a retry."""
        return self._outbox.count(self._name, "waiting", "1" if self._outages else "attempts > 0") > 0

    def step(self) -> bool:
        """Start one delivery, and wait a little for it. False when none can start now."""
        for finished in [future for future in self._running if future.done()]:
            del self._running[finished]
            finished.result()
        too_old = "destination = ? AND state = 'waiting' AND taken < ? AND NOT withdrawal"
        for each in self._outbox.select(too_old, self._name, self._oldest()):  # Even while the destination is down.
            self._expire(each)
        running, now = self._running.values(), self._clock.steady()
        if now < self._paused_until or len(running) >= self._max_connections:
            return False
        # A retry overtakes only one that has failed more often, so results that hang cannot take every connection.
        attempts_below = min((each.attempts for each in running if each.attempts), default=math.inf)
        if delivery := self._outbox.next(self._name, running, attempts_below if now >= self._next_retry else 1):
            self._running[future := self._pool.submit(self._deliver, delivery)] = delivery
            wait([future], OVERTAKE_SECONDS)
        return delivery is not None

    def close(self, until: float) -> None:
        """Give those in hand until this monotonic time to finish. The next start repeats one that does not."""
        wait(self._running, max(until - time.monotonic(), 0))
        self._pool.shutdown(wait=False)

    def _deliver(self, delivery: Delivery) -> None:
        earlier_outages = self._outages
        try:
            if delivery.format != self._to.format and delivery.withdrawal:
                cause = _UNTRACKED if delivery.untracked else "it went by another protocol than the present one"
                self._set_aside(delivery, f"{cause}; {_BY_HAND}")
            elif delivery.format != self._to.format:
                self._make_again(delivery)
            elif isinstance(self._to, Fhir | Mllp):
                self._send_message(delivery, self._to)
            elif delivery.withdrawal:
                self._send_note(delivery, self._to)
            else:
                self._send_objects(delivery)
        except _Overtaken:
            pass
        except Unconfirmed as error:
            self._defer(delivery, "unconfirmed", f"{self._name} did not confirm a result: {error}", error.retry_after)
        except Unavailable as error:
            # An outage counts as none of the delivery's attempts, and tries that overlapped have met the same one.
            self._outages = max(self._outages, earlier_outages + 1)
            pause = self._config.retry.delay(self._outages)
            self._count("unavailable")
            self._postpone(delivery, f"{self._name} is unavailable: {error}", 0, pause)
        except Refused as error:
            self._defer(delivery, "refused", f"{self._name} refused a result: {error}")
        except Exception as error:
            self._defer(delivery, "error", f"delivery to {self._name} met {describe(error)}")

    def _send_objects(self, delivery: Delivery) -> None:
        """Send each that is wanted, whatever becomes of the others. Raises the last failure."""
        unsent, held = delivery.unsent.split(), OBJECTS.validate_json(delivery.held or "[]")
        paths = {role: self._spool.result(delivery.job, role) for role in unsent if role in self._config.results.roles}
        try:
            untried = {role: read_result(path) for role, path in paths.items()}
            sources = {role: Source.of(load_header(path) or Dataset()) for role, path in paths.items()}
        except (FileNotFoundError, InvalidDicomError, ValueError):
            return self._make_again(delivery)
        failure: Exception | None = None
        while untried:
            try:
                with connect(self._to, self._config.listen.ae_title, list(untried.values())) as send:
                    for role in list(untried):
                        before, held = held, held if sources[role] in held else [*held, sources[role]]
                        try:
                            note, undo = ({"held": _json(OBJECTS, each)} for each in (held, before))
                            self._offer(delivery, send, untried.pop(role), note, undo)
                            unsent.remove(role)
                        except Refused as error:
                            failure, held = error, before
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

    def _send_note(self, delivery: Delivery, to: CStore | StowRs) -> None:
        """Many a PACS stores a rejection note like any other object, and goes on showing what it rejects."""
        held, is_hidden = OBJECTS.validate_json(delivery.held or "[]"), to.honours_rejection_notes
        doubt = "it was sent a rejection note, but is not known to honour those" if held and not is_hidden else None
        if held:
            try:
                with connect(to, self._config.listen.ae_title, [note := rejection_note(held)]) as send:
                    send(note)
            except Refused as error:
                if is_hidden:
                    raise
                doubt = f"it refused the rejection note ({error})"
            self._outages = 0
        if delivery.untracked:
            doubt = _UNTRACKED
        if doubt and delivery.withdrawal == Withdrawal.ALL:
            self._set_aside(delivery, f"{doubt}; {_BY_HAND}")
        else:
            # What may still be shown is remembered, in case the image is withdrawn altogether.
            self._done(delivery, "withdrawn", held=delivery.held if doubt else None)

    def _send_message(self, delivery: Delivery, to: Fhir | Mllp) -> None:
        held = MESSAGES.validate_json(delivery.held or "[]")
        message = self._studies.message(delivery.subject) or (held[-1].withdrawal() if held else None)
        if message and (delivery.taken or 0) < self._oldest():
            if not message.disowns(held):
                return self._expire(delivery)
            # A FHIR retraction touches only our own resources, but an ORU may be filed over the signed report.
            if isinstance(to, Mllp):
                return self._set_aside(delivery, f"the study is too old for a message to be safe; {_BY_HAND}")
            message = held[-1].withdrawal()
        content = message and derive_uid(message.seed, delivery.repeats)
        edition = delivery.edition + (content != delivery.content)
        if message is None or edition == delivery.confirmed:
            self._outbox.move(delivery, "done")
            return None
        earlier = [each for each in held if each.seed != message.issued(edition, ()).seed]
        issued = message.issued(edition, earlier)
        own, payload = [issued] if issued.images else [], encode_for(to, issued, earlier)
        offered = {"held": _json(MESSAGES, earlier + own), "content": content, "edition": edition}
        with connect(to, self._config.listen.ae_title, [payload]) as send:
            self._offer(delivery, send, payload, offered, {column: delivery[column] for column in offered})
        self._outbox.update(delivery, even_if_changed=True, held=_json(MESSAGES, own), confirmed=edition)
        return self._done(delivery, "delivered" if own else "withdrawn")

    def _offer(self, delivery: Delivery, send: Send, item: object, note: dict[str, Any], undo: dict[str, Any]) -> None:
        if not self._outbox.update(delivery, **note):
            raise _Overtaken
        try:
            send(item)
        except (Refused, Unavailable) as error:
            if not isinstance(error, Unconfirmed):
                self._outbox.update(delivery, even_if_changed=True, **undo)
            raise
        self._outages = 0

    def _make_again(self, delivery: Delivery) -> None:
        """For a result that is lost, or is in a format that the destination no longer takes."""
        with self._spool.database.transaction():
            if self._outbox.move(delivery, "done"):
                self._studies.send_again(delivery.subject)

    def _defer(self, delivery: Delivery, result: str, cause: str, retry_after: float = 0) -> None:
        """Only a refusal counts towards setting it aside, since a destination that is ill confirms nothing."""
        attempts, refusals, self._outages = delivery.attempts + 1, delivery.refusals + (result != "unconfirmed"), 0
        self._count(result)
        if refusals >= self._config.delivery.max_refusals:
            self._set_aside(delivery, f"it failed {refusals} times; the last time, {cause.splitlines()[0]}")
            return
        if delivery.attempts:  # A destination that fails on everything is not to be hammered with the whole queue.
            self._next_retry = self._clock.steady() + self._config.retry.first_seconds
        delay = max(self._config.retry.delay(attempts), retry_after)
        self._postpone(delivery, cause, delay, retry_after, attempts=attempts, refusals=refusals)

    def _postpone(self, delivery: Delivery, cause: str, delay: float, pause: float, **columns: Any) -> None:
        """This one waits for `delay` seconds, behind those that are due before, and all of them wait for `pause`."""
        _log.warning("%s: %s; next try in %g s", delivery.job, cause, max(delay, pause))
        with self._lock:
            self._paused_until = max(self._paused_until, self._clock.steady() + pause)
        self._outbox.update(delivery, due=self._clock.steady() + delay, cause=cause.splitlines()[0], **columns)

    def _set_aside(self, delivery: Delivery, cause: str) -> None:
        if self._outbox.move(delivery, "aside", cause=cause):
            self._count("set-aside")
            kind = "the withdrawal from" if delivery.withdrawal else "the result for"
            _log.error("%s: %s %s is set aside: %s. See --list", delivery.job, kind, self._name, cause)

    def _expire(self, delivery: Delivery) -> None:
        if self._outbox.move(delivery, "done"):
            self._count("expired")
            days = self._config.delivery.max_age_days
            _log.warning("%s: no message for %s, since the study is over %g days old", delivery.job, self._name, days)

    def _done(self, delivery: Delivery, result: str, **columns: object) -> None:
        self._outbox.move(delivery, "done", **columns)
        self._count(result)
        _log.info("%s: %s %s %s", delivery.job, result, "to" if result == "delivered" else "from", self._name)

    def _count(self, result: str) -> None:
        self._metrics.deliveries.labels(self._name, result).inc()

    def _oldest(self) -> float:
        return self._clock.wall() - self._config.delivery.max_age_days * 86400


def encode_for(to: Fhir | Mllp, message: Message, earlier: Sequence[Message] = ()) -> bytes:
    """The message as this destination gets it. A later ORU replaces `earlier` ones by itself."""
    if isinstance(to, Mllp):
        return addressed(to, hl7.encode(message))
    return fhir.encode(message, earlier, fhir.Naming(to.patient_system, to.accession_system, to.patient_reference))


def _json(kind: TypeAdapter[Any], items: Sequence[object]) -> str | None:
    return kind.dump_json(list(items)).decode() if items else None
