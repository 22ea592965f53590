import sqlite3
import time
from contextlib import closing

import pytest

from radcarve.errors import RadCarveError
from radcarve.node import database
from radcarve.node.config import Queue
from radcarve.node.outbox import Parcel
from radcarve.node.spool import Fingerprint, Spool

TO_PACS = {"pacs": ["sr"]}


@pytest.fixture
def settings(tmp_path):
    return Queue(folder=tmp_path, min_free_mb=0, keep_hours=1, remember_days=2)


def test_only_finished_images_are_deleted_and_they_are_remembered_for_longer(settings, monkeypatch):
    with closing(Spool(settings)) as spool:
        (waiting, _), (undelivered, _), (delivered, _) = (spool.add(b"image") for _ in range(3))
        for job in (undelivered, delivered):
            spool.store_results(job, {"sr": b"result"}, Fingerprint(job), TO_PACS)
        spool.outbox("pacs").set_unsent(delivered, [])
        spool.close_delivery(delivered, "pacs")
        start = time.time()

        def after(hours):
            monkeypatch.setattr(time, "time", lambda: start + hours * 3600)
            spool.purge()
            on_disk = [path.name.partition(".")[0] for path in settings.folder.glob("*/*.dcm")]
            return [on_disk.count(job) for job in (waiting, undelivered, delivered)]

        assert after(0.9) == [1, 2, 2]
        assert after(47) == [1, 2, 0]
        assert spool.knows(Fingerprint(delivered)) and not spool.outbox("pacs").lacks(delivered, ["sr"])
        assert after(49) == [1, 2, 0]
        assert not spool.knows(Fingerprint(delivered))


def test_a_short_disk_drops_the_oldest_finished_image_and_keeps_room_for_the_database(tmp_path, monkeypatch):
    def free_bytes(self):
        return 3 * 2**20 - sum(path.stat().st_size for path in tmp_path.glob("*/*.dcm"))

    monkeypatch.setattr(Spool, "free_bytes", free_bytes)
    with closing(Spool(Queue(folder=tmp_path, min_free_mb=1))) as spool:
        jobs = [spool.add(bytes(500_000))[0] for _ in range(3)]
        assert spool.add(bytes(700_000)) == (None, "disk-full")
        with pytest.raises(OSError, match="half of min_free_mb"):
            spool.store_results(jobs[0], {"sc": bytes(1_200_000)}, Fingerprint("results"), TO_PACS)
        spool.finish(jobs[1])
        spool.finish(jobs[2])
        spool.purge()
        assert [spool.image(job).exists() for job in jobs] == [True, False, True]


def test_images_outlive_a_damaged_database(settings):
    with closing(Spool(settings)) as spool:
        job, _ = spool.add(b"image")
    (settings.folder / "images" / ".half.partial").touch()
    database = settings.folder / "queue.sqlite3"
    database.write_bytes(b"damaged" * 1000)
    with pytest.raises(RadCarveError, match="move it away"):
        Spool(settings)
    database.unlink()
    with closing(Spool(settings)) as spool:
        assert spool.next_analysis().id == job
        assert list((settings.folder / "images").iterdir()) == [spool.image(job)]


def test_shadow_results_stay_unsent_when_a_queue_without_marks_is_rebuilt(settings):
    with closing(Spool(settings)) as spool:
        job, _ = spool.add(b"image")
        spool.store_results(job, {"sr": b"result"}, Fingerprint(job), {})
    for path in (settings.folder / "queue.sqlite3", *settings.folder.glob("results/*.finished")):
        path.unlink()
    with closing(Spool(settings)) as spool:
        assert spool.next_analysis() is None


def test_a_restart_retries_at_once_even_with_the_clock_set_back(settings, monkeypatch):
    with closing(Spool(settings)) as spool:
        job, _ = spool.add(b"image")
        spool.store_results(job, {"sr": b"result"}, Fingerprint(job), TO_PACS)
        spool.outbox("pacs").set_attempts(job, 1, delay=300)
        assert spool.outbox("pacs").next([]) is None
    monkeypatch.setattr(time, "time", lambda now=time.time: now() - 86400)
    with closing(Spool(settings)) as spool:
        assert spool.outbox("pacs").next([]).job == job


def test_one_destinations_backlog_does_not_fill_the_queue_for_the_others(tmp_path):
    with closing(Spool(Queue(folder=tmp_path, min_free_mb=0, max_images=1, keep_hours=0))) as spool:
        job, _ = spool.add(b"image")
        spool.store_results(job, {"sr": b"result"}, Fingerprint(job), {"pacs": ["sr"], "archive": ["sr"]})
        assert spool.shortage() == "queue-full"
        spool.close_delivery(job, "pacs")
        spool.purge()
        assert (spool.shortage(), spool.owed_destinations()) == (None, {"archive"})
        assert spool.result(job, "sr").exists()


def test_a_migration_that_fails_leaves_the_earlier_format_whole(settings, monkeypatch):
    path, first, second = settings.folder / "queue.sqlite3", *database._MIGRATIONS[:2]
    monkeypatch.setattr(database, "_MIGRATIONS", (first,))
    with closing(database.Database(path)) as old:
        columns = "id, state, received, due, attempts, unsent, results"
        old.run(f"INSERT INTO jobs ({columns}) VALUES ('owed', 'ready', 0, 0, 2, 'sc sr', 'first')")
        old.run(f"INSERT INTO jobs ({columns}) VALUES ('sent', 'purged', 0, 0, 0, 'sc', 'second')")
    monkeypatch.setattr(database, "_MIGRATIONS", (first, f"{second} SELECT no_such_function();"))
    with pytest.raises(RadCarveError, match="cannot open"):
        Spool(settings)
    monkeypatch.undo()
    with closing(Spool(settings)) as spool:
        outbox = spool.outbox("pacs")
        assert (outbox.next([]), outbox.count()) == (Parcel("owed", 2, ("sc", "sr")), 1)
        assert [outbox.lacks(results, ["sr", "sc"]) for results in ("first", "second")] == [[], ["sc"]]


def test_a_newer_queue_is_left_alone(settings):
    with closing(sqlite3.connect(settings.folder / "queue.sqlite3")) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(RadCarveError, match="has format 3, and this RadCarve reads up to 2"):
        Spool(settings)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RadCarveError, match=r"cannot use the queue folder .*file/queue: Not a directory"):
        Spool(Queue(folder=tmp_path / "file" / "queue"))
