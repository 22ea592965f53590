"""An image in memory is read as its file is."""

import copy
import gzip
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pydicom.data import get_testdata_file

from radcarve.errors import InputRejected
from radcarve.export.dicom.source import Source
from radcarve.imaging import limits, sources
from radcarve.imaging.radiograph import pixel_digest
from tests.imaging.variants import TWINS, chest, dataset, exif, save, wide

pytestmark = pytest.mark.filterwarnings("ignore")


class Pipe(io.RawIOBase):
    """It cannot seek, and gives less than is asked."""

    def __init__(self, content):
        self.inner = io.BytesIO(content)

    def readinto(self, buffer):
        return self.inner.readinto(memoryview(buffer)[:5000])


def load(image):
    return sources.capture(image)()


def outcome(image, with_id=True):
    try:
        each = load(image)
    except InputRejected as rejection:
        return rejection.reason, rejection.failed
    source = Source.of(each.header) if each.header else None
    info = each.info.model_dump(exclude=None if with_id else {"id"})
    return pixel_digest(each), info, each.tagged_frontal_chest, each.warnings, source


@pytest.mark.parametrize("name", TWINS)
def test_each_kind_of_file_reads_alike_from_memory(name, tmp_path):
    path = TWINS[name](tmp_path / "image")
    if load(path).header is None:
        assert outcome(Image.open(path), with_id=False) == outcome(path, with_id=False)
    else:
        assert outcome(dcmread(path, force=True)) == outcome(path)
    assert outcome(path.read_bytes()) == outcome(path)


@pytest.mark.parametrize(
    "attributes",
    [
        {"Modality": "CT"},
        {"PatientAge": "007Y"},
        {"NumberOfFrames": 2},
        {"PixelData": None},
        {"PixelData": b"\0\1" * 50},
        {"PatientOrientation": ["R", "F"], "PixelAspectRatio": [2, 1]},
        {"PatientName": b"M\xfcller^J\xf6rg", "StudyDescription": b"R\xf6ntgen"},
        {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "山田^太郎"},
    ],
    ids=lambda attributes: next(iter(attributes)),
)
def test_a_dataset_meets_the_checks_of_its_file_however_it_was_read(attributes, tmp_path):
    path = save(tmp_path / "image", **attributes)
    used = dcmread(path)
    assert str(used)
    for image in (dcmread(path), used, dcmread(path, defer_size=100), dataset(**attributes)):
        assert outcome(image) == outcome(path)


@pytest.mark.parametrize("name", ["SC_rgb_jpeg.dcm", "MR_truncated.dcm", "rtplan.dcm", "DICOMDIR"])
def test_odd_datasets_are_refused_as_their_files_are(name):
    path = Path(get_testdata_file(name, download=False))
    assert outcome(dcmread(path)) == outcome(path)


def test_a_dataset_from_the_network_has_no_file_meta(tmp_path):
    path = save(tmp_path / "image")
    received = Dataset.from_json(dcmread(path).to_json(bulk_data_threshold=2**30))
    received.AffectedSOPInstanceUID = "2.25.5"
    assert outcome(received) == outcome(path)
    compressed = dcmread(TWINS["rle"](tmp_path / "rle"))
    del compressed.file_meta
    with pytest.raises(InputRejected, match=r"undecodable.*TransferSyntaxUID"):
        load(compressed)


def test_a_dataset_is_read_as_it_now_stands_and_is_left_alone(tmp_path):
    data = dcmread(save(tmp_path / "image", syntax=uid.ImplicitVRLittleEndian))
    data.PatientID, data.PixelData = "RENAMED", chest()[::-1].tobytes()
    data.compress(uid.RLELossless, generate_instance_uid=False)
    before = copy.deepcopy(data)
    reload = sources.capture(data)
    assert data == before and data.file_meta == before.file_meta
    data.PatientID = "ANOTHER"
    del data.PixelData
    again = pickle.loads(pickle.dumps(reload))()
    assert again.header.PatientID == "RENAMED"
    np.testing.assert_array_equal(again.pixels, load(chest()).pixels[::-1])


def test_streams(tmp_path, monkeypatch):
    path = save(tmp_path / "image")
    content, written = path.read_bytes(), io.BytesIO()
    written.write(content)
    zipped = gzip.open(io.BytesIO(gzip.compress(content, 1)))  # noqa: SIM115
    with path.open("rb") as file:
        for image in (file, file, written, Pipe(content), zipped, bytearray(content), memoryview(content)):
            assert outcome(image) == outcome(path)
        assert (file.tell(), written.tell()) == (0, len(content))
    with pytest.raises(InputRejected, match="it is closed"):
        load(file)
    with path.open() as text, pytest.raises(InputRejected, match='mode "rb"'):
        load(text)
    assert outcome(content[:5000]) == outcome(b"") == ("truncated", True)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    pipe = Pipe(content)
    assert outcome(pipe) == ("too-large", True) and pipe.inner.tell() < 20_000


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pillow_image_is_turned_once_by_its_exif_and_left_alone(orientation, tmp_path):
    for kind in ("JPEG", "TIFF"):
        Image.fromarray(chest()).save(tmp_path / kind, kind, exif=exif(orientation))
        image = Image.open(tmp_path / kind)
        for each in (image, image, Image.open(io.BytesIO((tmp_path / kind).read_bytes())).convert("RGB")):
            np.testing.assert_array_equal(load(each).pixels, load(tmp_path / kind).pixels)


def test_a_pillow_image_meets_the_checks_of_its_file(tmp_path):
    film, lens = Image.fromarray(chest()), Image.Exif()
    lens[0x8769] = {0x829D: 2.8}
    film.save(tmp_path / "frames", "TIFF", save_all=True, append_images=[film])
    film.save(tmp_path / "camera", "MPO", save_all=True, append_images=[film.reduce(4)], exif=lens)
    film.reduce(16).save(tmp_path / "small", "PNG")
    (tmp_path / "cut").write_bytes(TWINS["png"](tmp_path / "whole").read_bytes()[:9000])
    for path in tmp_path.iterdir():
        assert outcome(Image.open(path), with_id=False) == outcome(path, with_id=False), path.name
    assert [warning.code for warning in load(Image.open(tmp_path / "camera")).warnings] == ["photograph"]


ARRAYS = {
    "bytes": lambda: chest(),
    "12 bits, big endian": lambda: wide(16, dtype=">u2"),
    "signed": lambda: wide(8, -1024, np.int64),
    "0 to 1": lambda: chest() / 255,
    "-1024 to 1024": lambda: (chest() / 255 * 2048 - 1024).astype(np.float32),
    "by columns in memory": lambda: np.asfortranarray(chest()),
    "a reversed view": lambda: chest()[:, ::-1].copy()[:, ::-1],
    "a channel last": lambda: chest()[..., None],
    "rgb from 0 to 1": lambda: np.dstack([chest() / 255] * 3),
    "rgba": lambda: np.asarray(Image.fromarray(chest()).convert("RGBA")),
    "a tensor that needs gradients": lambda: torch.tensor(chest() / 255, requires_grad=True),
    "bfloat16": lambda: torch.tensor(chest()).bfloat16(),
    "a batch of one": lambda: torch.tensor(chest())[None, None],
    "channels first": lambda: torch.tensor(chest()).expand(3, -1, -1) / 255,
}


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_gives_the_pixels_of_its_picture(name, tmp_path):
    radiograph, file = load(ARRAYS[name]()), load(TWINS["png"](tmp_path / "png"))
    np.testing.assert_allclose(radiograph.pixels, file.pixels, atol=1e-6)
    assert radiograph.pixels.flags.c_contiguous and not radiograph.warnings


def test_tinted_floats_are_not_rounded_to_black_and_white():
    tinted = (chest()[..., None] * [0.8, 0.9, 1]).astype(np.uint8)
    floats, whole = load(tinted / 255), load(tinted)
    np.testing.assert_allclose(floats.pixels, whole.pixels, atol=0.01)
    assert floats.warnings == whole.warnings != ()


def test_an_array_is_copied_and_named_by_its_content():
    array = chest().copy()
    reload = sources.capture(array)
    array[:] = array[:, ::-1]
    assert reload().info.id == load(chest()).info.id != load(array).info.id


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((5, 100, 100)), "multi-frame.*report_many"),
        (np.zeros(100), "not-an-image.*shape"),
        (np.zeros((100, 100)), "blank"),
        (np.full((100, 100, 3), np.nan), "blank"),
        (np.zeros((0, 100)), "too-small"),
        (np.broadcast_to(0.0, (10**5, 10**5)), "too-large"),
        (np.zeros((100, 100), complex), "real numbers"),
        (np.random.default_rng(0).random((3, 100, 100)), "colour"),
        ({"image": None}, "of type dict"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_no_image_is_explained(image, cause):
    with pytest.raises(InputRejected, match=cause):
        load(image)
