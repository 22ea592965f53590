import os
import signal
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from radcarve.errors import InputRejected
from radcarve.imaging import decoder, limits
from radcarve.imaging.loader import load
from tests.imaging.variants import TWINS, chest, encapsulated, save


@pytest.fixture
def path(tmp_path):
    """A compressed file, with the decoder already running."""
    path = TWINS["jpeg 2000"](tmp_path / "chest")
    load(path)
    return path


def is_read(path):
    return np.array_equal(np.rint(load(path).pixels * 255), chest())


def test_a_crash_costs_one_image(path):
    pid = decoder._child._process.pid
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(0.3, os.kill, (pid, signal.SIGKILL)).start()
    with pytest.raises(InputRejected, match="undecodable: the decoder crashed"):
        load(path)
    assert is_read(path)


def test_a_hang_costs_one_image(path, monkeypatch):
    os.kill(decoder._child._process.pid, signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(InputRejected, match="ran out of time"):
        patch.setattr(limits, "DECODER_SECONDS", 0.2)
        load(path)
    assert is_read(path)


def test_a_decoder_that_died_idle_costs_none(path):
    decoder._child._process.kill()
    decoder._child._process.wait()
    assert is_read(path)


def test_a_stream_that_claims_more_than_its_header(path, tmp_path):
    jpeg = bytearray(imagecodecs.jpeg8_encode(chest()))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 65000, 65000)
    with pytest.raises(InputRejected, match="undecodable"):
        load(save(tmp_path / "huge", encapsulated(uid.JPEGBaseline8Bit, jpeg)))
    assert is_read(path)


def test_threads_get_their_own_pixels(tmp_path):
    images = [np.roll(chest(), shift, axis=0) for shift in range(8)]
    paths = [
        save(tmp_path / str(index), encapsulated(uid.JPEGLSLossless, imagecodecs.jpegls_encode(image)))
        for index, image in enumerate(images)
    ]
    with ThreadPoolExecutor(4) as pool:
        for image, radiograph in zip(images, pool.map(load, paths), strict=True):
            assert np.array_equal(np.rint(radiograph.pixels * 255), image)
