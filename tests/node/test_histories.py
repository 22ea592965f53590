"""Whatever is sent, corrected, rejected or broken, each destination ends with each study's current result.

Each history is a seeded random walk. Every few steps the destinations are mended, and compared with a plain model of
where each image is filed. Set RADCARVE_HISTORIES to walk more of them.
"""

import base64
import os
import random

import pytest

from radcarve.node import studies
from tests.export.checks import texts
from tests.node.bench import FINDINGS, Killed, film, stated_in
from tests.node.peers import make_note

# The second is the first study under a wrong patient, with the same UID and accession number.
PLACES = (("A", 1), ("B", 1), ("B", 2))
FAULTS = (None, "down", "refuses", "loses the answer", "kills the node")


class Hospital:
    def __init__(self, bench, seed):
        self.bench, self.random = bench, random.Random(seed)
        self.filed, self.rejected = {}, set()

    def step(self):
        steps = {self.send: 10, self.reject: 1, self.break_things: 2, self.bench.start: 1, self.kill_in_analysis: 1}
        self.random.choices(list(steps), list(steps.values()))[0]()
        if (seconds := self.random.choice([None, 0, 31, 31])) is not None:
            self.bench.work(seconds)

    def send(self):
        number, place, age = self.random.randrange(3), self.random.choice(PLACES), self.random.choice([40, 40, 70])
        self.bench.receive(film(number, *place, PatientAge=f"0{age}Y"))
        if (number, place[1]) not in self.rejected:
            self.filed[number] = place, age

    def reject(self):
        # An image that is rejected before it is analysed moves nothing, which `filed` does not model.
        while self.bench.spool.count("received"):
            self.bench.work()
        number, study = self.random.randrange(3), self.random.choice([1, 2])
        self.bench.receive(make_note(film(number, "A", study)))
        self.rejected.add((number, study))
        if number in self.filed and self.filed[number][0][1] == study:
            del self.filed[number]

    def break_things(self):
        for peer in self.bench.peers:
            peer.fault = self.random.choice(FAULTS)

    def kill_in_analysis(self):
        """After the earlier result's files are deleted, and before the new one is committed."""

        def write_and_die(path, content):
            path.write_bytes(content)
            raise Killed

        self.send()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(studies, "write_atomically", write_and_die)
            self.bench.work()
        self.bench.work()

    def mend(self):
        for peer in self.bench.peers:
            peer.fault = None
        self.bench.drain()

    def check(self):
        bench, expected = self.bench, {}
        for number, ((patient, study), _) in self.filed.items():
            expected.setdefault((patient, f"ACC{study}"), set()).add(FINDINGS[number])

        ris = {key: stated_in(each.text) for key, each in bench.ris.by_study.items() if not each.withdrawn}
        assert ris == expected
        for order, last in bench.ris.by_order.items():
            assert stated_in(last.text) == expected.get((last.patient, order), set())
            assert not last.withdrawn or all(accession != order for _, accession in expected)

        def filed_under(resource):
            return resource["subject"]["identifier"]["value"], resource["basedOn"][0]["identifier"]["value"]

        reports = bench.ehr.standing("DiagnosticReport")
        ehr = {filed_under(each): stated_in(base64.b64decode(each["presentedForm"][0]["data"])) for each in reports}
        assert (ehr, len(reports)) == (expected, len(expected))
        observed = sorted(
            (filed_under(each), each["code"]["text"].lower()) for each in bench.ehr.standing("Observation")
        )
        assert observed == sorted((key, name) for key, names in expected.items() for name in names)

        shown = []
        for document in bench.pacs.shown.values():
            key, [study] = (
                (document.PatientID, document.AccessionNumber),
                document.CurrentRequestedProcedureEvidenceSequence,
            )
            shown.append((study.ReferencedSeriesSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID, *key))
            assert stated_in(" ".join(texts(document))) <= expected.get(key, set())
        filed = sorted((f"2.25.1{number}0", *place, age) for number, (place, age) in self.filed.items())
        assert sorted(shown) == [(image, patient, f"ACC{study}") for image, patient, study, _ in filed]
        records = sorted((each.image, each.exam.accession, each.exam.age) for each in bench.records())
        assert records == [(image, f"ACC{study}", age) for image, _, study, age in filed]
        assert not any(bench.count(name, "aside") for name in bench.config.routes)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RADCARVE_HISTORIES", "3"))))
def test_each_destination_ends_with_the_current_result_of_each_study(bench, seed):
    bench.start(delivery={"max_refusals": 1000})
    hospital = Hospital(bench, seed)
    for _ in range(7):
        hospital.break_things()
        for _ in range(4):
            hospital.step()
        hospital.mend()
        hospital.check()
