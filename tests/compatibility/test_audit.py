"""Auditing what release 0.1.0 drafted, whose reports list no findings and say nothing of the exam."""

from pathlib import Path

import pytest
from pydicom import dcmread

from radcarve.audit.results import Audit
from tests.audit.sites import cells, read_audit
from tests.compatibility.stored import run


@pytest.mark.parametrize(
    ("folder", "narrative", "refusals"),
    [("output", "*/narrative.dcm", {"truncated": 1}), ("queue", "shadow/*.narrative.dcm", {})],
)
def test_the_drafts_are_read_from_their_text_and_dated_by_their_sr(stored, folder, narrative, refusals):
    [document] = map(dcmread, Path(folder).glob(narrative))
    Path("signed.csv").write_text(f"study uid,report\n{document.StudyInstanceUID},Cardiomegaly. Left basal opacity.\n")
    assert run("audit", folder, "--reports", "signed.csv", "-o", "audit") == 0
    audit = read_audit(Path("audit"))
    assert [cells(audit["findings"][name]) for name in ("cardiomegaly", "opacity")] == [(0, 0, 1, 0), (1, 0, 0, 0)]
    assert [case["kind"] for case in audit["cases"][:2]] == ["wrong side", "denied finding"]
    assert (audit["first_day"], audit["refusals"]) == ("2020-01-01", refusals)


def test_a_stored_audit_opens(stored_b):
    for path in (Path("audits", source, "audit.json") for source in ("output", "queue")):
        assert Audit.model_validate_json(path.read_bytes()).counts.compared
