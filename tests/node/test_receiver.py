"""What a sender is told. No analysis runs here."""

import errno
import os
import socket
import ssl
import stat

import trustme
from pydicom import dcmread, uid
from pynetdicom import _config

from tests.node.peers import LOOPBACK, echo, make_image, save, storescu


def stored(site):
    return list((site.queue / "images").iterdir())


def test_it_listens_on_loopback_and_answers_to_its_title(site, listen):
    assert listen().server_address[0] == LOOPBACK
    assert echo(site) == 0
    assert echo(site, called="OTHER") == "Called AE title not recognised"


def test_a_caller_must_match_one_entry_in_title_and_address(site, listen):
    callers = [{"ae_title": "PACS", "address": "127.0.0.1"}, {"ae_title": "ROOM2", "address": "127.0.2.0/24"}]
    listen(listen={"allowed_callers": callers})
    assert echo(site, calling="PACS") == 0
    assert echo(site, calling="ROOM2", bind_address=("127.0.2.7", 0)) == 0
    assert echo(site, calling="ROOM2") == "Calling AE title not recognised"
    assert echo(site, calling="PACS", bind_address=("127.0.3.1", 0)) == "no association"


def test_the_image_and_its_folder_are_synced_before_the_answer(site, listen, monkeypatch):
    listen()
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: (fsync(descriptor), synced.append(os.fstat(descriptor))))
    image = make_image()
    assert site.send(image) == [0]
    [path] = stored(site)
    assert [(item.st_ino, item.st_size) for item in synced[:1]] == [(path.stat().st_ino, path.stat().st_size)]
    assert synced[1].st_ino == path.parent.stat().st_ino
    assert dcmread(path) == image
    assert stat.S_IMODE(site.queue.stat().st_mode) == 0o700


def test_a_full_disk_is_out_of_resources(site, listen, program, tmp_path):
    program("storescu")
    listen(queue={"min_free_mb": 10**12})
    sent = storescu(site.port, save(make_image(), tmp_path / "image.dcm"))
    assert "Refused: OutOfResources" in sent.stdout
    assert stored(site) == []


def test_a_failed_write_is_not_acknowledged(site, listen, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    receiver = listen()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        assert site.send(make_image()) == [0xA700]
    assert (stored(site), receiver.storage.cannot_write) == ([], True)
    assert site.send(make_image()) == [0]
    assert not receiver.storage.cannot_write


def test_an_image_that_no_result_could_be_filed_under_is_refused(site, listen, tmp_path, monkeypatch):
    listen()
    assert site.send(make_image(StudyInstanceUID="")) == [0xA900]
    path = save(make_image(), tmp_path / "cut.dcm")
    content = path.read_bytes()
    path.write_bytes(content[: content.index(b"\x10\x00\x10\x00")] + b"\x08\x00\x40\x11SQ\0\0\xff\xff\xff\xff\xfe\xff")
    monkeypatch.setattr(_config, "STORE_SEND_CHUNKED_DATASET", True)
    association = site.associate([(uid.ComputedRadiographyImageStorage, uid.ExplicitVRLittleEndian)])
    assert association.send_c_store(path).Status == 0xC000
    association.release()
    assert stored(site) == []


def test_the_size_limit_is_for_each_object(site, listen, monkeypatch):
    listen()
    image = make_image()
    monkeypatch.setattr("radcarve.imaging.limits.MAX_FILE_BYTES", len(image.PixelData) + 10_000)
    assert site.send(image, image) == [0, 0]
    image.PixelData *= 50
    assert site.send(image) == [None]
    assert len(stored(site)) == 2


def test_a_sender_that_can_choose_is_not_asked_for_lossy_compression(site, listen):
    listen()
    association = site.associate([(uid.ComputedRadiographyImageStorage, [uid.JPEGBaseline8Bit, uid.JPEGLSLossless])])
    assert association.accepted_contexts[0].transfer_syntax == [uid.JPEGLSLossless]
    association.release()


def test_tls_admits_only_certified_callers_and_a_silent_one_blocks_nobody(site, listen, program, tmp_path):
    program("storescu")
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("node", "caller"):
        identity = authority.issue_cert(LOOPBACK, key_type=trustme.KeyType.RSA)
        identity.private_key_and_cert_chain_pem.write_to_path(tmp_path / f"{name}.pem")
    listen(listen={"tls": {"certificate": "node.pem", "ca": "ca.pem"}})

    def client(identity):
        context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        if identity:
            identity.configure_cert(context)
        return {"tls_args": (context, LOOPBACK)}

    with socket.create_connection((LOOPBACK, site.port)):
        caller = str(tmp_path / "caller.pem")
        options = ["--enable-tls", caller, caller, "--add-cert-file", str(tmp_path / "ca.pem"), "--acse-timeout", "40"]
        sent = storescu(site.port, save(make_image(), tmp_path / "image.dcm"), options=options)
    assert sent.returncode == 0, sent.stdout
    assert len(stored(site)) == 1
    assert echo(site, **client(authority.issue_cert(LOOPBACK))) == 0
    assert echo(site, **client(trustme.CA().issue_cert(LOOPBACK))) == "no association"
    assert echo(site, **client(None)) == "no association"
    assert echo(site) == "no association"
