import threading
from contextlib import ExitStack

import pytest

from radcarve.node import analysis
from radcarve.node.config import read_config
from radcarve.node.monitoring import Metrics
from radcarve.node.receiver import Receiver, Storage
from radcarve.node.records import Records
from radcarve.node.service import Node
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies
from tests.node.bench import Bench, InProcess
from tests.node.peers import Pacs, Site
from tests.node.scripted import ScriptedAnalyst


@pytest.fixture
def pacs():
    pacs = Pacs()
    yield pacs
    pacs.stop()


@pytest.fixture
def site(tmp_path, pacs):
    return Site(tmp_path, destination=pacs.settings)


@pytest.fixture
def listen(site):
    """Starts a receiver alone, with no analysis behind it."""
    with ExitStack() as stack:

        def listen(**sections):
            site.configure(**sections)
            config = read_config(site.path)
            spool = Spool(config.queue)
            stack.callback(spool.close)
            spool.claim()
            metrics = Metrics(spool)
            storage = Storage(spool, Studies(config, spool, Records(config.queue)), metrics)
            receiver = stack.enter_context(Receiver(config.listen, storage, metrics))
            receiver.registry, receiver.storage = metrics.registry, storage
            threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(receiver.shutdown)
            return receiver

        yield listen


@pytest.fixture
def start(site, monkeypatch):
    """Starts a scripted node in this process, after stopping the last one. Its worker is here too, unless asked for."""
    with ExitStack() as stack:

        def start(worker=InProcess, **sections):
            stack.close()
            monkeypatch.setattr(analysis, "Child", worker)
            site.configure(**sections)
            return stack.enter_context(Node(read_config(site.path), ScriptedAnalyst))

        yield start


@pytest.fixture
def launch(site):
    """Starts a node in a process of its own."""
    processes = []

    def launch(program=("-m", "tests.node.scripted")):
        processes.append(site.launch(program))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path / "queue", monkeypatch)
    yield bench
    bench.close()
