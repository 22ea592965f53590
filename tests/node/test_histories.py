"""Whatever is sent, corrected, rejected or broken, each destination ends with each study's current result."""

import base64
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from radcarve.node import studies
from tests.export.checks import texts
from tests.node.bench import FINDINGS, Bench, Killed, film, stated_in
from tests.node.peers import make_note

# The second is the first study under a wrong patient, with the same UID and accession number.
PLACES = st.sampled_from([("A", 1), ("B", 1), ("B", 2)])
FAULTS = st.sampled_from([None, "down", "refuses", "loses the answer", "kills the node"])


class Hospital(RuleBasedStateMachine):
    """`filed` says where each image is now, by the plain rules that a PACS follows."""

    def __init__(self):
        super().__init__()
        self.patch, self.folder = pytest.MonkeyPatch(), tempfile.TemporaryDirectory()
        self.bench = Bench(Path(self.folder.name), self.patch, delivery={"max_refusals": 1000})
        self.filed, self.rejected = {}, set()

    @initialize(place=PLACES)
    def begin_with_two_delivered_frontals(self, place):
        self.send(0, place, 40, wait=0)
        self.send(1, place, 40, wait=31)

    @rule(number=st.integers(0, 2), place=PLACES, age=st.sampled_from([40, 70]), wait=st.sampled_from([None, 0, 31]))
    def send(self, number, place, age, wait):
        self.bench.receive(film(number, *place, PatientAge=f"0{age}Y"))
        if (number, place[1]) not in self.rejected:
            self.filed[number] = place, age
        else:
            self.bench.work()
        if wait is not None:
            self.bench.work(wait)

    @rule(number=st.integers(0, 2), study=st.sampled_from([1, 2]))
    def reject(self, number, study):
        # An image that waits for analysis and is then rejected moves nothing, which `filed` does not model.
        self.bench.work()
        while self.bench.spool.count("received"):
            self.bench.work()
        self.bench.receive(make_note(film(number, "A", study)))
        self.rejected.add((number, study))
        if number in self.filed and self.filed[number][0][1] == study:
            del self.filed[number]

    @rule(faults=st.tuples(FAULTS, FAULTS, FAULTS))
    def break_or_mend(self, faults):
        for peer, fault in zip(self.bench.peers, faults, strict=True):
            peer.fault = fault

    @rule(seconds=st.sampled_from([5, 301]))
    def wait(self, seconds):
        self.bench.work(seconds)

    @rule()
    def kill(self):
        self.bench.start()

    @precondition(lambda self: self.bench.spool.next_analysis() and self.bench.spool.next_analysis()[1] == 0)
    @rule()
    def kill_as_a_result_is_written(self):
        def write_and_die(path, content):
            path.write_bytes(content)
            raise Killed

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(studies, "write_atomically", write_and_die)
            self.bench.work()

    def teardown(self):
        try:
            self.break_or_mend([None] * 3)
            self.bench.drain()
            self.check()
        finally:
            self.bench.close()
            self.patch.undo()
            self.folder.cleanup()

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


def test_each_destination_ends_with_the_current_result_of_each_study():
    quick = settings(max_examples=10, stateful_step_count=14, deadline=None, database=None, phases=[Phase.generate])
    run_state_machine_as_test(seed(23)(Hospital), settings=settings(quick, suppress_health_check=list(HealthCheck)))
