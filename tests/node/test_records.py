"""The lasting records, and the rates that come from them."""

import math
from datetime import UTC, datetime, timedelta

from prometheus_client import CollectorRegistry

from radcarve.node.config import Queue
from radcarve.node.records import Records
from radcarve.report.audit_record import AuditRecord, Refusal, Stated
from tests.audit.sites import read_records
from tests.node.peers import PATIENT_ID, chest, make_image, wait_for


def record(image, days_ago=0, status=None, **fields):
    findings = {"edema": Stated(status=status)} if status else {}
    return AuditRecord(image=image, received=datetime.now(UTC) - timedelta(days_ago), findings=findings, **fields)


def rate(records, name, **labels):
    registry = CollectorRegistry()
    registry.register(records)
    return registry.get_sample_value(f"radcarve_recent_{name}", labels)


def test_the_rates_cover_a_week_count_an_image_once_and_outlive_a_restart(tmp_path):
    settings = Queue(folder=tmp_path, record_days=30)
    running = Records(settings)
    assert math.isnan(rate(running, "refusal_rate", outcome="failed"))
    kept = [
        record("expired", 32, "present"),
        record("old", 7.01, "present", unfamiliarity=9),
        record("twice", 6, "absent", unfamiliarity=9),
        record("twice", 5, "present", unfamiliarity=0.2),
        record("a", 4, "possible", unfamiliarity=0.4),
        record("b", 3, "undecided", unfamiliarity=0.6),
        record("c", 2, "absent", unfamiliarity=1.5),
        record("d", 1, refusal=Refusal(reason="blank", failed=True)),
        *(record(image, refusal=Refusal(reason="lateral-view", failed=False)) for image in "efg"),
    ]
    for job, each in enumerate(kept):
        running.keep(f"{each.received:%Y%m%dT%H%M%SZ}-{job}", each)
    running.expire()
    assert len(read_records(tmp_path)) == len(kept) - 1
    for records in (running, Records(settings)):
        assert rate(records, "images", outcome="reported") == 4
        assert rate(records, "finding_rate", finding="edema") == 2 / 4
        assert [rate(records, "refusal_rate", outcome=name) for name in ("failed", "skipped")] == [1 / 8, 3 / 8]
        assert (rate(records, "unfamiliarity_median"), rate(records, "unfamiliar_rate")) == (0.5, 1 / 4)


def test_with_no_days_nothing_is_written_and_the_rates_still_work(tmp_path):
    records = Records(Queue(folder=tmp_path, record_days=0))
    records.keep("job", record("image", status="present"))
    assert (list(tmp_path.iterdir()), rate(records, "finding_rate", finding="edema")) == ([], 1)


def test_a_damaged_record_does_not_stop_the_node(tmp_path, caplog):
    Records(Queue(folder=tmp_path)).keep("job", record("image"))
    next(tmp_path.glob("records/*/job.json")).write_text(f'{{"{PATIENT_ID}": 1}}')
    assert rate(Records(Queue(folder=tmp_path)), "images", outcome="reported") == 0
    assert "cannot be read" in caplog.text and PATIENT_ID not in caplog.text


def test_each_result_and_refusal_has_one_record_that_outlives_its_image(site, start):
    start(shadow=True, queue={"keep_hours": 0})
    frontal, lateral, blank = make_image(), make_image(ImageComments="lateral"), make_image(chest() * 0)
    site.send(frontal, lateral, blank, frontal, blank)
    site.drain()
    wait_for(lambda: not any((site.queue / "images").iterdir()))

    records = read_records(site.queue)
    assert sorted((each.image, each.refusal and each.refusal.reason) for each in records) == sorted(
        [(frontal.SOPInstanceUID, None), (lateral.SOPInstanceUID, "lateral-view"), (blank.SOPInstanceUID, "blank")]
    )
    assert not any("synthetic^" in text or PATIENT_ID.lower() in text for text in map(str.lower, map(repr, records)))
    assert site.metric("recent_finding_rate", finding="pleural effusion") == 1
    assert site.metric("recent_refusal_rate", outcome="failed") == 1 / 3
