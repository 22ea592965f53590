"""Sends exams to the node over four associations, while they are corrected and its peers and its own process fail.

    python -m benchmarks.node_soak [--exams 500] [--model DIR]

The node delivers to four destinations at once: an Orthanc by C-STORE, another by STOW-RS, hl7apy's MLLP server and
Medplum's FHIR router. Each has an outage, the node is killed five times, and a load balancer probes its port.
Like a modality, a sender repeats an object until it is acknowledged. Six exams in eight have something wrong or
to follow, as `script` says, and half of the mending comes only after the first part of every exam has been sent.

Exits 1 unless each destination and the records end with exactly the current result of each study, under its patient.
Orthanc does not act on rejection notes, so there a result counts as gone when a note that it holds rejects it, and
must then be on the operator's list.
"""

import argparse
import copy
import io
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
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread, uid

from benchmarks.films import write_films
from radcarve.imaging.rejection_notes import rejected_images
from tests.audit.sites import read_records
from tests.node.orthanc import Orthanc, private_network
from tests.node.peers import LOOPBACK, Site, get, make_note, wait_for
from tests.node.reporting_systems import Ehr, Ris, install_medplum

ASSOCIATIONS = 4
KINDS = ("plain", "misfiled", "two frontals", "rejected", "copied", "note first", "later frontal", "undone")
RETRY_SECONDS = 3
STALL_SECONDS = 900
# As fractions of the objects acknowledged. The queue is short, so that objects are still arriving at each of them.
EVENTS = (
    (0.1, "kill"),
    (0.15, "stop ris"),
    (0.25, "kill"),
    (0.3, "start ris"),
    (0.35, "stop pacs"),
    (0.45, "kill"),
    (0.5, "start pacs"),
    (0.55, "stop archive"),
    (0.6, "stop ehr"),
    (0.7, "kill"),
    (0.75, "start archive"),
    (0.8, "stop ris"),
    (0.85, "start ehr"),
    (0.9, "kill"),
    (0.95, "start ris"),
)
ACKNOWLEDGING_SECONDS = 0.2
"""How long the RIS takes, so that a kill can come between its storing a message and its answer."""


def script(number: int, first: Dataset, second: Dataset) -> tuple[list[Dataset], list[Dataset], list[Dataset]]:
    """What is sent for an exam, what is sent to mend or complete it, and the images that should end with a draft."""
    for image in (first, second):
        image.update({"PatientID": f"P{number}", "AccessionNumber": f"A{number}", "StudyDate": time.strftime("%Y%m%d")})
    second.StudyInstanceUID = first.StudyInstanceUID
    wrong, twin = copy.deepcopy(first), copy.deepcopy(first)
    wrong.PatientID, twin.SOPInstanceUID = f"WRONG{number}", uid.generate_uid()
    return {
        "plain": ([first], [], [first]),
        "misfiled": ([wrong], [first], [first]),
        "two frontals": ([first, second], [], [first, second]),
        "rejected": ([first, second], [make_note(first)], [second]),
        "copied": ([first], [twin, first], [first]),
        "note first": ([make_note(first)], [first], []),
        "later frontal": ([first], [second], [first, second]),
        "undone": ([first], [wrong, first], [first]),
    }[KINDS[number % len(KINDS)]]


def send_all(site: Site, objects: list[Dataset], answers: list[int | None], abandoned: threading.Event) -> None:
    waiting = objects[::-1]
    contexts = {(each.SOPClassUID, uid.ExplicitVRLittleEndian) for each in objects}
    while waiting and not abandoned.is_set():
        association = site.associate(contexts)
        with suppress(RuntimeError):  # The association has ended.
            while waiting and not abandoned.is_set():
                answers.append(status := association.send_c_store(waiting[-1]).get("Status"))
                if status != 0:
                    break
                waiting.pop()
        association.release()
        if waiting:
            # Until the same tick as the other senders, so that their associations overlap.
            abandoned.wait(RETRY_SECONDS - time.monotonic() % RETRY_SECONDS)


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


def acknowledge_slowly(_: object) -> str:
    time.sleep(ACKNOWLEDGING_SECONDS)
    return "AA"


def tally(expected: Counter[Any], held: Counter[Any], **more: int) -> dict[str, int]:
    return {"held": held.total(), "lost": (expected - held).total(), "wrong": (held - expected).total(), **more}


def in_orthanc(orthanc: Orthanc, expected: list[Dataset], listed: str) -> dict[str, int]:
    """Each image should have its three objects."""
    files = (get(orthanc.http_port, f"/instances/{name}/file").content for *_, name in orthanc.instances())
    objects = [dcmread(io.BytesIO(content), stop_before_pixels=True) for content in files]
    rejected = {name for each in objects for name in rejected_images(each)}
    shown: Counter[tuple[str, str]] = Counter()
    for each in objects:
        if each.Modality != "KO" and each.SOPInstanceUID not in rejected:
            [source] = {item.value for item in each.iterall() if item.keyword == "ReferencedSOPInstanceUID"}
            shown[each.PatientID, source] += 1
    unlisted = sum(each.SeriesInstanceUID not in listed for each in objects if each.SOPInstanceUID in rejected)
    wanted = Counter({(each.PatientID, each.SOPInstanceUID): 3 for each in expected})
    return tally(wanted, shown, rejected=len(rejected), rejected_but_not_listed=unlisted)


def in_ris(ris: Ris, expected: list[Dataset]) -> dict[str, int]:
    """The last message for each accession counts, and a wrong patient's last must be a withdrawal."""
    distinct = {message.msh.msh_10.value: message for message in ris.received}
    by_order = {message.obr.obr_18.value: message for message in distinct.values()}
    by_patient = {message.pid.pid_3.cx_1.value: message for message in distinct.values()}
    standing = {id(message): message for message in (*by_order.values(), *by_patient.values())}.values()
    images = [(message, each) for message in standing for each in message.obx if each.obx_3.value.startswith("121324^")]
    held = Counter((message.pid.pid_3.cx_1.value, each.obx_5.value) for message, each in images)
    withdrawals = sum(message.obx[0].obx_11.value == "W" for message in distinct.values())
    covered = sum(by_order.get(each.AccessionNumber) is not by_patient.get(each.PatientID) for each in expected)
    counts = {"messages": len(distinct), "withdrawals": withdrawals, "repeats": len(ris.received) - len(distinct)}
    return tally(
        Counter((each.PatientID, each.SOPInstanceUID) for each in expected), held, overwritten=covered, **counts
    )


def in_ehr(ehr: Ehr, expected: list[Dataset]) -> dict[str, int]:
    """Each study should have one standing report, which covers as many images as the study has."""
    held = Counter(
        (each["subject"]["identifier"]["value"], max(each["conclusion"].count("\nIMAGE "), 1))
        for each in ehr.held("DiagnosticReport", status="partial")
    )
    wanted = Counter(Counter(each.PatientID for each in expected).items())
    return tally(wanted, held, retracted=len(ehr.held("DiagnosticReport", status="entered-in-error")))


def soak(folder: Path, count: int, model: Path | None) -> dict[str, Any]:
    films, seeded = [dcmread(path) for path in write_films(folder / "films", 2 * count)], random.Random(0)
    scripts = [script(number, *films[2 * number : 2 * number + 2]) for number in range(count)]
    early, late = [[] for _ in range(ASSOCIATIONS)], [[] for _ in range(ASSOCIATIONS)]
    for number, (start, mending, _) in enumerate(scripts):
        sender = seeded.randrange(ASSOCIATIONS)
        early[sender] += start
        (late if number // len(KINDS) % 2 else early)[sender] += mending
    total, expected = sum(map(len, early + late)), [image for *_, current in scripts for image in current]
    answers: list[int | None] = []
    abandoned, ris = threading.Event(), Ris()
    ris.answer = acknowledge_slowly
    with (
        private_network(),
        Orthanc(folder / "pacs") as pacs,
        Orthanc(folder / "archive") as archive,
        Ehr() as ehr,
        ThreadPoolExecutor(ASSOCIATIONS + 1) as pool,
    ):
        peers = {"pacs": pacs, "archive": archive, "ris": ris.start(), "ehr": ehr}
        ehr.start()
        site = Site(
            folder,
            destinations={"pacs": pacs.c_store, "archive": archive.stow_rs, "ris": ris.settings, "ehr": ehr.settings},
            queue={"max_images": 6},
            retry={"first_seconds": 1, "max_seconds": 8},
            model={"path": model} if model else {},
        )
        site.settings["delivery"] = {"quiet_seconds": 2}
        site.configure()
        began, node = time.monotonic(), site.launch()
        try:
            probes = pool.submit(probe, site, abandoned)
            senders = [pool.submit(send_all, site, a + b, answers, abandoned) for a, b in zip(early, late, strict=True)]
            for fraction, event in EVENTS:
                wait_for(lambda goal=fraction * total, own=node: answers.count(0) >= goal or own.poll(), STALL_SECONDS)
                if node.poll() is not None:
                    raise SystemExit(f"the node ended by itself:\n{site.log()[-2000:]}")
                print(f"{time.monotonic() - began:5.0f} s, {answers.count(0)} of {total}: {event}", file=sys.stderr)
                if event == "kill":
                    time.sleep(seeded.random())
                    node.kill()
                    node.wait()
                    node = site.launch()
                else:
                    action, name = event.split()
                    getattr(peers[name], action)()
            for sender in senders:
                sender.result(STALL_SECONDS)
            site.drain(STALL_SECONDS)
            command = [sys.executable, "-m", "radcarve", "serve", site.path, "--list"]
            listed, problems = subprocess.check_output(command, text=True), site.problems()
        finally:
            abandoned.set()
            node.terminate()
            node.wait()
            ris.stop()
        records = Counter(each.image for each in read_records(site.queue))
        return {
            "exams": count,
            "objects_sent": total,
            "answers": Counter({0: "acknowledged", 0xA700: "queue full", None: "none"}[each] for each in answers),
            "probes": probes.result(),
            "senders_turned_away": site.log().count("turned away"),
            "health_at_the_end": problems,
            "pacs": in_orthanc(pacs, expected, listed),
            "archive": in_orthanc(archive, expected, listed),
            "ris": in_ris(ris, expected),
            "ehr": in_ehr(ehr, expected),
            "records": tally(Counter(each.SOPInstanceUID for each in expected), records),
            "seconds": round(time.monotonic() - began),
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--exams", type=int, default=500)
    parser.add_argument("--model", type=lambda path: Path(path).resolve(), help="default: the starter")
    args = parser.parse_args()
    # The soak has no network, so the FHIR server and the backbone must be cached first.
    install_medplum()
    subprocess.run(
        [sys.executable, "-c", "import radcarve, sys; radcarve.load(*sys.argv[1:])", *filter(None, [args.model])],
        check=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        result = soak(Path(folder), args.exams, args.model)
    print(json.dumps(result, indent=2))
    kinds = ("lost", "wrong", "overwritten", "rejected_but_not_listed")
    faults = [result[place].get(kind) for place in ("pacs", "archive", "ris", "ehr", "records") for kind in kinds]
    return int(any(faults) or result["senders_turned_away"] > 0)


if __name__ == "__main__":
    sys.exit(main())
