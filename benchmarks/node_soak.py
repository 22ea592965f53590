"""Sends images to the node over four associations, while its network, its peers and its own process fail.

    python -m benchmarks.node_soak [--images 1000] [--model DIR]

The node is killed five times, and delivers by turns to a slow STOW-RS server and by C-STORE, both in front of Orthanc.
These choke on five objects until the end, and are all stopped for a while. It also delivers to a RIS over MLLP and to a
FHIR server, each of which has an outage of its own. A load balancer probes the node's port throughout. Like a modality,
a sender repeats an image until it is acknowledged and never after. At the end a twentieth of the images are sent again.

Exits 1 if a destination lacks a result or has one twice, a sender is turned away, or a good result waits behind a bad
one. A result that comes again under the same UID or control id is counted, and is no fault.
"""

import argparse
import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

from pydicom import dcmread, uid

from benchmarks.films import write_films
from benchmarks.gateway import POISONED_SERIES, Arrival, Gateway
from radcarve.audit.record_store import RecordStore
from tests.node.orthanc import Orthanc, private_network
from tests.node.peers import LOOPBACK, Site, wait_for
from tests.node.reporting_systems import Ehr, Ris, install_medplum

ASSOCIATIONS = 4
SERIES = (9001, 9002, 9003)
RETRY_SECONDS = 15
STALL_SECONDS = 900
TIMEOUT_SECONDS = 30
"""For one delivery, so also how long an object that hangs would hold up one that waited behind it."""
POISON = ("abort", "hang", "abort", "hang", "abort")
# As fractions of the images settled. The queue is short, so that images are still arriving at each of them.
EVENTS = (
    (0.1, "kill"),
    (0.15, "stop the RIS"),
    (0.25, "kill"),
    (0.35, "stop the PACS"),
    (0.38, "kill"),
    (0.42, "start the RIS"),
    (0.47, "start the PACS"),
    (0.5, "stop the FHIR server"),
    (0.6, "kill"),
    (0.7, "start the FHIR server"),
    (0.75, "kill"),
)
ACKNOWLEDGING_SECONDS = 0.2
"""How long the RIS takes, so that a kill can come between its storing a message and its answer."""


def send_all(site: Site, files: list[Path], stored: threading.Event, abandoned: threading.Event) -> Counter[str]:
    answers: Counter[str] = Counter()
    waiting = files[::-1]
    while waiting and not abandoned.is_set():
        association = site.associate([(uid.ComputedRadiographyImageStorage, uid.ExplicitVRLittleEndian)])
        with suppress(RuntimeError):  # The association has ended.
            while waiting and not abandoned.is_set():
                status = association.send_c_store(waiting[-1]).get("Status")
                answers[{0: "acknowledged", 0xA700: "queue full", None: "no answer"}[status]] += 1
                if status != 0:
                    break
                waiting.pop()
                stored.set()
        association.release()
        if waiting:
            # Until the same tick as the other senders, so that their associations overlap.
            abandoned.wait(RETRY_SECONDS - time.monotonic() % RETRY_SECONDS)
    return answers


def probe(site: Site, abandoned: threading.Event) -> int:
    """Connects twice a second. Every fifth connection stays open and silent, and the others are closed at once."""
    silent, count = [], 0
    while not abandoned.wait(0.5):
        with suppress(OSError):  # The node is restarting.
            connection, count = socket.create_connection((LOOPBACK, site.port)), count + 1
            if count % 5:
                connection.close()
            else:
                silent.append(connection)
    for connection in silent:
        connection.close()
    return count


def longest_hold_up(queue: Path, arrivals: list[Arrival], downtimes: list[tuple[float, float]]) -> float:
    """The longest time for which a good image's results were ready, all was running, and no object reached Orthanc.

    That leaves out the wait behind other good images, and includes the pause that follows an outage.
    """
    # An object may arrive again after a kill, and its first arrival counts.
    first = {(arrival.study, arrival.series): arrival.time for arrival in reversed(arrivals)}
    longest = 0.0
    for path in queue.glob("results/*.overlay.dcm"):
        study, ready = dcmread(path, stop_before_pixels=True).StudyInstanceUID, path.stat().st_mtime
        complete = max(first.get((study, series), ready) for series in SERIES)
        moments = sorted([ready, *(arrival.time for arrival in arrivals if ready < arrival.time <= complete)])
        for start, end in pairwise(moments):
            back_up = max((up for down, up in downtimes if down < end and up > start), default=start)
            longest = max(longest, end - back_up)
    return longest


def acknowledge_slowly(_: object) -> str:
    time.sleep(ACKNOWLEDGING_SECONDS)
    return "AA"


def tally(expected: Counter[Any], held: Counter[Any], arrivals: int | None = None) -> dict[str, int]:
    """What one destination holds at the end. `arrivals` includes repeats, where the destination counts them."""
    repeats = {} if arrivals is None else {"sent_again_under_the_same_id": arrivals - held.total()}
    faults = {"lost": (expected - held).total(), "duplicated_or_unexpected": (held - expected).total()}
    return {"held": held.total(), **faults, **repeats}


def studies_in_ris(ris: Ris) -> Counter[str]:
    """With one message for each control id."""
    distinct = {message.msh.msh_10.value: message for message in ris.received}
    observations = (each for message in distinct.values() for each in message.obx)
    return Counter(each.obx_5.value for each in observations if each.obx_3.value.startswith("113014^"))


def studies_in_ehr(ehr: Ehr) -> Counter[str]:
    studies = (report["imagingStudy"][0]["identifier"]["value"] for report in ehr.held("DiagnosticReport"))
    return Counter(study.removeprefix("urn:oid:") for study in studies)


def soak(folder: Path, count: int, model: Path | None) -> dict[str, Any]:
    studies = write_films(folder / "films", count)
    files, seeded = list(studies), random.Random(0)
    # Early and close together, so that they are retried throughout, and by both protocols.
    poison = {studies[file]: fault for file, fault in zip(files[count // 40 :], POISON, strict=False)}
    stored, abandoned = threading.Event(), threading.Event()
    with (
        private_network(),
        Orthanc(folder / "orthanc") as orthanc,
        Ehr() as ehr,
        ThreadPoolExecutor(ASSOCIATIONS + 1) as pool,
    ):
        gateway = Gateway(orthanc, poison)
        ris = Ris()
        ris.answer = acknowledge_slowly
        systems: dict[str, Ris | Ehr] = {"the RIS": ris, "the FHIR server": ehr}
        destinations = cycle(gateway.destinations)
        site = Site(
            folder,
            destinations={"ris": ris.settings, "ehr": ehr.settings},
            queue={"max_images": max(count // 5, 4) + len(poison)},
            retry={"first_seconds": 1, "max_seconds": 8},
            model={"path": model} if model else {},
        )
        del site.settings["delivery"]

        def launch() -> subprocess.Popen:
            site.settings["destination"] = next(destinations) | {"timeout_seconds": TIMEOUT_SECONDS}
            site.configure()
            return site.launch()

        def settled() -> int:
            if node.poll() is not None:
                raise SystemExit(f"the node ended by itself:\n{site.log()[-2000:]}")
            return len(list(site.queue.glob("results/*.overlay.dcm")) + list(site.queue.glob("results/*.not-*.dcm")))

        for peer in (gateway, ris, ehr):
            peer.start()
        began, node, downtimes, sending_at_kill = time.monotonic(), launch(), [], []
        try:
            probes = pool.submit(probe, site, abandoned)
            senders = [
                pool.submit(send_all, site, files[i::ASSOCIATIONS], stored, abandoned) for i in range(ASSOCIATIONS)
            ]
            for fraction, event in EVENTS:
                wait_for(lambda goal=fraction * count: settled() >= goal, STALL_SECONDS, pause=0.5)
                print(f"{time.monotonic() - began:5.0f} s, {settled()} settled: {event}", file=sys.stderr)
                if event == "kill":
                    # Just after an acknowledgement, when there is most to lose.
                    stored.clear()
                    stored.wait(2 * RETRY_SECONDS)
                    time.sleep(seeded.random() / 20)
                    node.kill()
                    killed = time.time()
                    sending_at_kill.append(sum(not sender.done() for sender in senders))
                    node.wait()
                    node = launch()
                    downtimes.append((killed, time.time()))
                elif event == "stop the PACS":
                    stopped = time.time()
                    gateway.stop()
                    orthanc.stop()
                elif event == "start the PACS":
                    orthanc.start()
                    gateway.start()
                    downtimes.append((stopped, time.time()))
                    outage = time.time() - stopped
                else:
                    action, _, system = event.partition(" ")
                    getattr(systems[system], action)()
            answers = sum((sender.result(STALL_SECONDS) for sender in senders), Counter())
            wait_for(lambda: site.metric("queue_images") == len(poison), STALL_SECONDS, pause=0.5)
            seconds, problems = time.monotonic() - began, site.problems()
            good = [arrival for arrival in gateway.arrivals if arrival.study not in poison]
            siblings = {(arrival.study, arrival.series) for arrival in gateway.arrivals if arrival.study in poison}
            resent = seeded.sample(files, max(count // 20, 1))
            pool.submit(send_all, site, resent, stored, abandoned).result(STALL_SECONDS)
            gateway.mend()
            site.drain(STALL_SECONDS)
            analysis = site.metric("analysis_seconds_sum") / site.metric("images_total", outcome="reported")
        finally:
            abandoned.set()
            node.terminate()
            node.wait()
            gateway.mend()
            gateway.stop()
            ris.stop()
        held = Counter((study, series) for study, series, _ in orthanc.instances())
        in_ehr = studies_in_ehr(ehr)
    expected = Counter((study, series) for study in studies.values() for series in SERIES)
    wanted_siblings = {(study, series) for study in poison for series in SERIES if series != POISONED_SERIES}
    return {
        "images": count,
        "answers": answers,
        "senders_active_at_each_kill": sending_at_kill,
        "outage_seconds": round(outage),
        "probes": probes.result(),
        "senders_turned_away": site.log().count("turned away"),
        "tries_of_poisoned_objects": gateway.poison_tries,
        "health_while_poisoned": problems,
        "siblings_held_back": len(wanted_siblings - siblings),
        "longest_hold_up_over_timeout": round(longest_hold_up(site.queue, good, downtimes) / TIMEOUT_SECONDS, 2),
        "resent": len(resent),
        "resends_recognised": site.log().count(": duplicate"),
        "pacs": tally(expected, held, len(gateway.arrivals)),
        "ris": tally(Counter(studies.values()), studies_in_ris(ris), len(ris.received)),
        "ehr": tally(Counter(studies.values()), in_ehr),
        "records": tally(Counter(studies.values()), Counter(each.study_uid for each in RecordStore(site.queue).read())),
        "seconds": round(seconds),
        "analysis_seconds_per_image": round(analysis, 2),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--model", type=lambda path: Path(path).resolve(), help="default: the starter")
    args = parser.parse_args()
    # The soak has no network, so the FHIR server and the backbone must be cached first.
    install_medplum()
    subprocess.run(
        [sys.executable, "-c", "import radcarve, sys; radcarve.load(*sys.argv[1:])", *filter(None, [args.model])],
        check=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        result = soak(Path(folder), args.images, args.model)
    print(json.dumps(result, indent=2))
    faults = [result[name] for name in ("senders_turned_away", "siblings_held_back")]
    for place in ("pacs", "ris", "ehr", "records"):
        faults += [result[place]["lost"], result[place]["duplicated_or_unexpected"]]
    return int(any(faults) or result["longest_hold_up_over_timeout"] > 0.5)


if __name__ == "__main__":
    sys.exit(main())
