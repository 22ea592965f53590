import sqlite3
from contextlib import closing

import pytest
from pydicom import Dataset

from radcarve.errors import RadCarveError
from radcarve.node import database
from radcarve.node.config import Queue
from radcarve.node.outbox import Outbox
from radcarve.node.spool import Spool
from tests.node.bench import film
from tests.node.peers import make_note


@pytest.fixture
def settings(tmp_path):
    return Queue(folder=tmp_path, min_free_mb=0)


def test_only_finished_images_are_deleted_and_they_are_remembered_for_longer(bench):
    def after(hours):
        bench.now += hours * 3600
        bench.spool.purge()
        bench.spool.forget()
        return len(list(bench.folder.glob("images/*")))

    bench.start(queue={"keep_hours": 1, "remember_days": 1})
    bench.send(film(0, PatientName="Forgettable"), make_note(film(5)))
    bench.ris.fault = "down"
    bench.send(film(1, study=2))
    bench.receive(film(2, study=3))
    assert [after(0.9), after(22)] == [3, 2]
    assert len(bench.spool.jobs("1")) == 3
    assert after(2) == 2
    bench.start()
    assert b"Forgettable" not in b"".join(path.read_bytes() for path in bench.folder.glob("queue.sqlite3*"))
    bench.send(film(0), film(5))
    assert len(bench.pacs.received) == 5


def test_a_short_disk_drops_the_oldest_finished_image_and_keeps_room_for_the_database(tmp_path, monkeypatch):
    def free_bytes(self):
        return 3 * 2**20 - sum(path.stat().st_size for path in tmp_path.glob("*/*.dcm"))

    monkeypatch.setattr(Spool, "free_bytes", free_bytes)
    with closing(Spool(Queue(folder=tmp_path, min_free_mb=1))) as spool:
        jobs = [spool.add(bytes(500_000), Dataset())[0] for _ in range(3)]
        assert spool.add(bytes(700_000), Dataset()) == (None, "disk-full")
        with pytest.raises(OSError, match="half of min_free_mb"):
            spool.require_room({"sc": bytes(1_200_000)})
        spool.finish(jobs[1])
        spool.finish(jobs[2])
        spool.purge()
        assert [spool.image(job).exists() for job in jobs] == [True, False, True]


def test_images_outlive_a_damaged_database_in_their_order(settings):
    with closing(Spool(settings)) as spool:
        jobs = [spool.add(b"image", Dataset())[0] for _ in range(5)]
    (settings.folder / "images" / ".half.partial").touch()
    database = settings.folder / "queue.sqlite3"
    database.write_bytes(b"damaged" * 1000)
    with pytest.raises(RadCarveError, match="move it away"):
        Spool(settings)
    database.unlink()
    with closing(Spool(settings)) as spool:
        spool.claim()
        assert set((settings.folder / "images").iterdir()) == set(map(spool.image, jobs))
        assert spool.next_analysis().id == min(jobs, key=lambda job: (spool.image(job).stat().st_mtime_ns, job))


def test_shadow_results_stay_unsent_when_a_queue_without_marks_is_rebuilt(bench):
    bench.start(shadow=True)
    bench.send(film(0))
    bench.close()
    for path in (bench.folder / "queue.sqlite3", *bench.folder.glob("results/*.finished")):
        path.unlink()
    bench.start(shadow=False)
    assert bench.spool.next_analysis() is None


def test_a_restart_retries_at_once_even_with_the_clock_set_back(bench):
    bench.pacs.fault = "refuses"
    bench.receive(film(0))
    bench.work()
    bench.pacs.fault, bench.now = None, bench.now - 86400
    bench.start()
    bench.work()
    assert len(bench.pacs.received) == len(bench.ris.received) == 1


def test_one_destinations_backlog_does_not_fill_the_queue_for_the_others(bench):
    bench.start(queue={"max_images": 1, "keep_hours": 0})
    for peer in bench.peers:
        peer.fault = "down"
    bench.send(film(0))
    assert bench.spool.shortage() == "queue-full"
    bench.ris.fault = None
    bench.work(301)
    assert (bench.spool.shortage(), Outbox(bench.spool).destinations()) == (None, {"pacs", "ehr"})
    assert any(bench.folder.glob("results/*.narrative.dcm"))


def test_a_migration_that_fails_leaves_the_earlier_format_whole(settings, monkeypatch):
    steps = database.MIGRATIONS
    with closing(sqlite3.connect(settings.folder / "queue.sqlite3")) as old, old:
        old.executescript(f"{steps[0]} PRAGMA user_version = 1;")
        columns = "id, state, received, due, attempts, unsent, results"
        old.execute(f"INSERT INTO jobs ({columns}) VALUES ('owed', 'ready', 0, 0, 2, 'sc sr', 'first')")
        old.execute(f"INSERT INTO jobs ({columns}) VALUES ('sent', 'purged', 0, 0, 0, 'sc', 'second')")
    for last in (1, 2):
        monkeypatch.setattr(database, "MIGRATIONS", (*steps[:last], f"{steps[last]} SELECT no_such_function();"))
        with pytest.raises(RadCarveError, match="cannot open"):
            Spool(settings)
    monkeypatch.undo()
    with closing(Spool(settings)) as spool:
        outbox = Outbox(spool)
        assert [(each.job, each.attempts, each.unsent) for each in outbox.unfinished()] == [("owed", 2, "sc sr")]
        assert [outbox.lacks("pacs", results, ["sr", "sc"]) for results in ("first", "second")] == [[], ["sc"]]


def test_a_newer_queue_is_left_alone(settings):
    with closing(sqlite3.connect(settings.folder / "queue.sqlite3")) as database:
        database.execute("PRAGMA user_version = 4")
    with pytest.raises(RadCarveError, match="has format 4, and this RadCarve reads up to 3"):
        Spool(settings)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RadCarveError, match=r"cannot use the queue folder .*file/queue: Not a directory"):
        Spool(Queue(folder=tmp_path / "file" / "queue"))
