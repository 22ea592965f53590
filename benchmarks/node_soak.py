"""Sends images to the node over four associations, while killing it five times and stopping Orthanc for a while.

    python -m benchmarks.node_soak [--images 1000] [--model DIR]

Like a modality, a sender repeats an image until it is acknowledged and never after. At the end a twentieth of the
images are sent again. Exits 1 if any study lacks a result or has one twice.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pydicom import uid

from benchmarks.films import write_films
from tests.monai_app.node.orthanc import Orthanc, private_network
from tests.monai_app.node.peers import Site, wait_for

ASSOCIATIONS = 4
SERIES = (9001, 9002, 9003)
RETRY_SECONDS = 15
STALL_SECONDS = 900
# As fractions of the images settled. The queue is short, so that images are still arriving at each of them.
EVENTS = ((0.1, "kill"), (0.25, "kill"), (0.35, "stop"), (0.38, "kill"), (0.47, "start"), (0.6, "kill"), (0.75, "kill"))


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


def soak(folder: Path, count: int, model: Path | None) -> dict[str, object]:
    studies = write_films(folder / "films", count)
    files, seeded = list(studies), random.Random(0)
    stored, abandoned = threading.Event(), threading.Event()
    with private_network(), Orthanc(folder / "orthanc") as orthanc, ThreadPoolExecutor(ASSOCIATIONS) as pool:
        site = Site(
            folder,
            destination=orthanc.c_store,
            queue={"max_images": max(count // 5, 4)},
            retry={"first_seconds": 1, "max_seconds": 8},
            model={"path": model} if model else {},
        )

        def settled() -> int:
            if node.poll() is not None:
                raise SystemExit(f"the node ended by itself:\n{site.log()[-2000:]}")
            return len(list(site.queue.glob("results/*.overlay.dcm")) + list(site.queue.glob("results/*.not-*.dcm")))

        began, node, outage, sending_at_kill = time.monotonic(), site.launch(), 0.0, []
        try:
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
                    sending_at_kill.append(sum(not sender.done() for sender in senders))
                    node.wait()
                    node = site.launch()
                elif event == "stop":
                    orthanc.stop()
                    outage -= time.monotonic()
                else:
                    orthanc.start()
                    outage += time.monotonic()
            answers = sum((sender.result(STALL_SECONDS) for sender in senders), Counter())
            site.drain(STALL_SECONDS)
            seconds = time.monotonic() - began
            resent = seeded.sample(files, max(count // 20, 1))
            pool.submit(send_all, site, resent, stored, abandoned).result(STALL_SECONDS)
            site.drain(STALL_SECONDS)
            analysis = site.metric("analysis_seconds_sum") / site.metric("images_total", outcome="reported")
        finally:
            abandoned.set()
            node.terminate()
            node.wait()
        held = Counter((study, series) for study, series, _ in orthanc.instances())
    expected = Counter((study, series) for study in studies.values() for series in SERIES)
    return {
        "images": count,
        "answers": answers,
        "senders_active_at_each_kill": sending_at_kill,
        "outage_seconds": round(outage),
        "resent": len(resent),
        "resends_recognised": site.log().count(": duplicate"),
        "objects_in_pacs": held.total(),
        "lost": (expected - held).total(),
        "duplicated_or_unexpected": (held - expected).total(),
        "seconds": round(seconds),
        "analysis_seconds_per_image": round(analysis, 2),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--model", type=lambda path: Path(path).resolve(), help="default: the starter")
    args = parser.parse_args()
    # The soak has no network, so the backbone must be cached first.
    subprocess.run(
        [sys.executable, "-c", "import radcarve, sys; radcarve.load(*sys.argv[1:])", *filter(None, [args.model])],
        check=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        result = soak(Path(folder), args.images, args.model)
    print(json.dumps(result, indent=2))
    return int(bool(result["lost"] or result["duplicated_or_unexpected"]))


if __name__ == "__main__":
    sys.exit(main())
