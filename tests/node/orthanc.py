"""Debian's Orthanc as the PACS."""

import ctypes
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import requests

from radcarve.export.dicom.objects import encode
from tests.node.peers import LOOPBACK, free_port, get, wait_for

PROGRAM = shutil.which("Orthanc") or "/usr/sbin/Orthanc"
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


@contextmanager
def private_network():
    """Gives this thread, and all that it starts, a network with only loopback. Does nothing without root.

    Orthanc cannot be told where to listen. Without this it relies on its settings to turn other machines away.
    """
    libc = ctypes.CDLL(None)
    if sys.platform != "linux":
        yield
        return
    with Path("/proc/thread-self/ns/net").open("rb") as original:
        if libc.unshare(_CLONE_NEWNET) != 0:
            yield
            return
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            yield
        finally:
            assert libc.setns(original.fileno(), _CLONE_NEWNET) == 0


class Orthanc:
    def __init__(self, folder, **settings):
        self.port, self.http_port, self._folder, self._process = free_port(), free_port(), folder, None
        self.c_store = {"protocol": "c-store", "ae_title": "PACS", "host": LOOPBACK, "port": self.port}
        self.stow_rs = {"protocol": "stow-rs", "url": f"http://{LOOPBACK}:{self.http_port}/dicom-web"}
        folder.mkdir(exist_ok=True)
        defaults = {
            "StorageDirectory": str(folder),
            "IndexDirectory": str(folder),
            "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
            "HttpPort": self.http_port,
            "RemoteAccessAllowed": False,
            "DicomAet": "PACS",
            "DicomPort": self.port,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomCheckModalityHost": True,
            "DicomModalities": {
                "node": ["RADCARVE", LOOPBACK, free_port()],
                "dcmtk": ["STORESCU", LOOPBACK, free_port()],
            },
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
        }
        (folder / "orthanc.json").write_text(json.dumps(defaults | settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with (self._folder / "orthanc.log").open("a") as log:
            command, environment = [PROGRAM, str(self._folder / "orthanc.json")], {**os.environ, "TCP_NODELAY": "1"}
            self._process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        wait_for(lambda: self._process.poll() is not None or get(self.http_port, "/system").status_code)
        assert self._process.poll() is None, (self._folder / "orthanc.log").read_text()

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def upload(self, dataset):
        with requests.Session() as session:
            session.trust_env = False
            url = f"http://{LOOPBACK}:{self.http_port}/instances"
            session.post(url, encode(dataset), timeout=120).raise_for_status()

    def delete(self, dataset):
        with requests.Session() as session:
            session.trust_env, root = False, f"http://{LOOPBACK}:{self.http_port}"
            for found in session.post(f"{root}/tools/lookup", dataset.SOPInstanceUID, timeout=120).json():
                session.delete(root + found["Path"], timeout=120).raise_for_status()

    def instances(self):
        """(study UID, series number, Orthanc's id) of everything that it holds."""
        every_series = get(self.http_port, "/series?expand").json()
        studies = {item["ID"]: item["MainDicomTags"] for item in get(self.http_port, "/studies?expand").json()}
        return sorted(
            (studies[series["ParentStudy"]]["StudyInstanceUID"], int(series["MainDicomTags"]["SeriesNumber"]), instance)
            for series in every_series
            for instance in series["Instances"]
        )
