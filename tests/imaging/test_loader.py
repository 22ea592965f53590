import gzip
import os
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image
from pydicom import uid
from pydicom.fileset import FileSet

from radcarve.errors import InputRejected
from radcarve.imaging import limits
from radcarve.imaging.loader import load
from tests.imaging.variants import INSTANCE, TWINS, chest, dataset, encapsulated, exif, save, wide

PLAIN = (chest() / 255).astype(np.float32)


def refusal(path):
    with pytest.raises(InputRejected) as caught:
        load(path)
    return caught.value.reason, caught.value.failed


def test_plain_file(tmp_path):
    radiograph = load(save(tmp_path / "chest.dcm"))
    assert np.array_equal(radiograph.pixels, PLAIN)
    assert radiograph.pixels.dtype == np.float32
    assert (radiograph.info.id, radiograph.info.rows, radiograph.info.columns) == (INSTANCE, 488, 460)
    assert (radiograph.info.study_uid, radiograph.info.series_uid) == ("2.25.1002", "2.25.1003")
    assert "PixelData" not in radiograph.header


def test_bone_is_bright_in_a_real_monochrome1_file(sample):
    pixels = load(sample).pixels
    assert pixels[300:1300, 880:960].mean() > pixels[400:650, 1150:1450].mean() + 0.2  # spine against lung


@pytest.mark.parametrize("name", TWINS)
def test_twin(tmp_path, name):
    radiograph = load(TWINS[name](tmp_path / "1.2.840.7"))
    assert np.array_equal(radiograph.pixels, PLAIN)
    assert radiograph.warnings == ()


@pytest.mark.parametrize(
    ("option", "bits", "syntax", "error"),
    [
        ("+eb", 8, uid.JPEGBaseline8Bit, 0.01),
        ("+ee", 8, uid.JPEGExtended12Bit, 0.01),
        ("+ee", 12, uid.JPEGExtended12Bit, 0.01),
        ("+el", 12, uid.JPEGLossless, 0),
        ("+e1", 8, uid.JPEGLosslessSV1, 0),
        ("+e1", 16, uid.JPEGLosslessSV1, 0),
    ],
)
def test_jpeg_processes_as_dcmtk_writes_them(tmp_path, program, option, bits, syntax, error):
    plain = save(tmp_path / "plain", dataset(chest() if bits == 8 else wide(2 ** (bits - 8)), bits))
    subprocess.run([program("dcmcjpeg"), option, "+fs", "8", plain, tmp_path / "jpeg"], check=True)
    radiograph = load(tmp_path / "jpeg")
    assert radiograph.header.file_meta.TransferSyntaxUID == syntax
    assert np.abs(radiograph.pixels - PLAIN).mean() <= error


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_file_is_turned_upright(tmp_path, mode):
    Image.fromarray(np.rot90(chest())).convert(mode).save(tmp_path / "a.png", "JPEG", quality=95, exif=exif(6))
    radiograph = load(tmp_path / "a.png")
    assert (radiograph.info.rows, radiograph.info.columns, radiograph.header) == (488, 460, None)
    assert np.abs(radiograph.pixels - PLAIN).mean() < 0.01


def test_an_animated_png_is_refused(tmp_path):
    Image.fromarray(chest()).save(tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(chest()[::-1])])
    assert refusal(tmp_path / "a.png") == ("multi-frame", False)


def test_transparent_pixels_are_black(tmp_path):
    rgba = np.dstack([chest()] * 3 + [wide(0, 255, np.uint8)])
    rgba[-20:] = (255, 255, 255, 0)
    Image.fromarray(rgba).save(tmp_path / "a.png")
    assert not load(tmp_path / "a.png").pixels[-20:].any()


def test_tinted_and_annotated_film_is_read_but_a_colour_picture_is_not(tmp_path):
    tinted = (np.dstack([PLAIN**1.5, PLAIN, PLAIN**0.6]) * 255).astype(np.uint8)
    tinted[10:40, 10:100] = (255, 0, 0)
    Image.fromarray(tinted).save(tmp_path / "tinted.png")
    assert np.corrcoef(load(tmp_path / "tinted.png").pixels.ravel(), PLAIN.ravel())[0, 1] > 0.95
    Image.fromarray(np.dstack([chest(), chest()[::-1], 255 - chest()[:, ::-1]])).save(tmp_path / "colour.png")
    assert refusal(tmp_path / "colour.png") == ("colour", False)


def test_a_photograph_is_warned_of_by_its_tint_or_its_lens(tmp_path):
    def codes(path):
        return [warning.code for warning in load(path).warnings]

    tinted = (np.dstack([PLAIN * 0.8, PLAIN * 0.9, PLAIN]) * 255).astype(np.uint8)
    marked = np.dstack([chest()] * 3)
    marked[10:40, 10:100] = (255, 0, 0)
    lens = Image.Exif()
    lens.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FNumber] = 1.8
    Image.fromarray(tinted).save(tmp_path / "tinted.jpg")
    Image.fromarray(chest()).save(tmp_path / "lens.jpg", exif=lens)
    Image.fromarray(marked).save(tmp_path / "marked.jpg")
    for path in (tmp_path / "tinted.jpg", tmp_path / "lens.jpg", save(tmp_path / "wrapped.dcm", pixels=tinted)):
        assert codes(path) == ["photograph"]
    assert codes(tmp_path / "marked.jpg") == []


def test_ids_are_whole_and_distinct(tmp_path):
    ids = ["1.2.840.1.10", "1.2.840.1.11"]
    assert [load(save(tmp_path / name, SOPInstanceUID=name)).info.id for name in ids] == ids
    first, second = (load(TWINS[name](tmp_path / "a")).info.id for name in ("png", "png rgb"))
    assert first != second


@pytest.mark.parametrize("name", ["12 bits", "deflated", "rle", "jpeg 2000", "no file meta, implicit", "png"])
def test_a_file_cut_anywhere_fails(tmp_path, name):
    path = TWINS[name](tmp_path / "chest")
    whole = path.read_bytes()
    for length in (0, 100, 150, 333, 500, 701):
        path.write_bytes(whole[:length])
        assert refusal(path)[1], length
    for length in (len(whole) // 2, len(whole) - 100):
        path.write_bytes(whole[:length])
        assert refusal(path) == ("truncated", True), length


def test_short_pixels_inside_a_whole_file(tmp_path):
    jpeg = imagecodecs.jpeg8_encode(chest())
    half = encapsulated(uid.JPEGBaseline8Bit, jpeg[: len(jpeg) // 2])
    assert refusal(save(tmp_path / "jpeg", half)) == ("truncated", True)
    assert refusal(save(tmp_path / "native", PixelData=chest()[:100].tobytes())) == ("truncated", True)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"PixelData": None}, ("no-pixel-data", True)),
        ({"PixelData": b""}, ("no-pixel-data", True)),
        ({"Rows": None}, ("corrupt", True)),
        ({"BitsStored": 99}, ("corrupt", True)),
        ({"pixels": wide(0)}, ("blank", True)),
        ({"pixels": wide(0, 900)}, ("blank", True)),
        ({"NumberOfFrames": 2, "PixelData": chest().tobytes() * 2}, ("multi-frame", True)),
        ({"NumberOfFrames": 2, "ViewPosition": None}, ("multi-frame", False)),
        ({"pixels": chest()[::16, ::16], "ViewPosition": None}, ("too-small", False)),
        ({"Rows": 60000, "Columns": 60000}, ("too-large", True)),
    ],
)
def test_refused_dicom(tmp_path, attributes, expected):
    assert refusal(save(tmp_path / "a", **attributes)) == expected


def test_undecodable_pixels(tmp_path):
    assert refusal(save(tmp_path / "a", encapsulated(uid.JPEG2000, b"junk\xff\xd9"))) == ("undecodable", True)
    assert refusal(save(tmp_path / "b", encapsulated(uid.MPEG2MPML, b"junk"))) == ("undecodable", True)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("notes.txt", b"Some notes. " * 30, ("not-an-image", False)),
        ("empty.txt", b"", ("not-an-image", False)),
        (".gitkeep", b"", ("not-an-image", False)),
        ("._chest.dcm", b"\0\5\x16\7\0\2\0\0Mac OS X" * 9, ("not-an-image", False)),
        ("empty.dcm", b"", ("truncated", True)),
        ("error.dcm", b"<html>Not found</html>", ("corrupt", True)),
        ("chest.tif", b"II*\0" + bytes(200), ("corrupt", True)),
        ("BMI.txt", b"BMI is weight over height squared.", ("not-an-image", False)),
        ("chest.nii", (348).to_bytes(4, "little") + bytes(340) + b"n+1\0", ("unsupported-format", True)),
        ("IMG_0001.HEIC", b"\0\0\0\x18ftypheic" + bytes(200), ("unsupported-format", True)),
        ("chest.dcm.gz", gzip.compress(bytes(128) + b"DICM", mtime=0), ("unsupported-format", True)),
        ("download", b"PK\3\4" + bytes(200), ("unsupported-format", True)),
        ("reports.csv.gz", gzip.compress(b"id,report", mtime=0), ("not-an-image", False)),
        ("reports.xlsx", b"PK\3\4" + bytes(200), ("not-an-image", False)),
    ],
)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_junk(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert refusal(tmp_path / name) == expected


def test_things_that_are_not_files(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "gone")
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    os.mkfifo(tmp_path / "pipe")
    assert refusal(tmp_path / "link") == ("broken-link", True)
    assert refusal(tmp_path / "gone") == ("missing", True)
    assert refusal(tmp_path / "loop") == ("unreadable", True)
    assert refusal(tmp_path / "pipe") == ("not-an-image", False)


def test_a_vast_object_of_another_kind_is_skipped_not_failed(tmp_path):
    path = save(tmp_path / "a", Modality="MR", PixelData=None)
    per_frame_groups = b"\x00\x52\x30\x92SQ\0\0\xff\xff\xff\xff" + b"\xfe\xff\x00\xe0\0\0\0\0" * 500_000
    path.write_bytes(path.read_bytes() + per_frame_groups)
    os.truncate(path, limits.MAX_FILE_BYTES + 1)
    assert refusal(path) == ("not-a-radiograph", False)


def test_dicomdir(tmp_path):
    files = FileSet()
    files.add(dataset(SeriesNumber=1, InstanceNumber=1))
    files.write(tmp_path)
    assert refusal(tmp_path / "DICOMDIR") == ("not-an-image", False)
    assert [load(path).info.id for path in tmp_path.rglob("IM*")] == [INSTANCE]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["monochrome1 rescaled and windowed", "modality lut", "implicit", "jpeg-ls", "png"])
def test_damaged_headers_are_read_or_refused_and_raise_nothing_else(tmp_path, name):
    path = TWINS[name](tmp_path / "chest")
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(100):
        damaged = bytearray(whole)
        for position in random.integers(0, 900, 3):
            damaged[position] = random.integers(256)
        path.write_bytes(damaged)
        try:
            pixels = load(path).pixels
        except InputRejected:
            refused += 1
        else:
            assert pixels.ndim == 2 and pixels.min() >= 0 and pixels.max() <= 1
    assert refused


_UNDER_A_CAP = """
import resource, sys, pathlib
from radcarve import InputRejected
from radcarve.imaging.loader import load
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20, resource.RLIM_INFINITY))
for name in sys.argv[1:]:
    try:
        load(pathlib.Path(name))
    except InputRejected as rejection:
        print(rejection.reason)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a memory cap")
def test_limits_hold_under_a_memory_cap(tmp_path):
    whole = save(tmp_path / "plain").read_bytes()
    pixel_data = whole.index(b"\xe0\x7f\x10\x00")
    save(tmp_path / "pixels", Rows=65535, Columns=65535)
    Image.new("1", (9000, 9000)).save(tmp_path / "png", "PNG")
    os.truncate(save(tmp_path / "size"), limits.MAX_FILE_BYTES + 1)
    (tmp_path / "length").write_bytes(whole[: pixel_data + 8] + b"\xf0\xff\xff\xff" + whole[pixel_data + 12 :])
    sequence = b"\x40\x00\x30\xa7SQ\0\0\xff\xff\xff\xff" + b"\xfe\xff\x00\xe0\0\0\0\0" * 2_000_000
    (tmp_path / "items").write_bytes(whole[:pixel_data] + sequence)
    deflated = TWINS["deflated"](tmp_path / "deflated").read_bytes()
    deflater = zlib.compressobj(wbits=-15)
    zeros = deflater.compress(bytes(2**24)) + deflater.flush(zlib.Z_FULL_FLUSH)
    meta = deflated[: 144 + int.from_bytes(deflated[140:144], "little")]
    (tmp_path / "deflated").write_bytes(meta + zeros * 40)
    (tmp_path / "deflated items").write_bytes(meta + zlib.compress(sequence, wbits=-15))

    expected = dict.fromkeys(["pixels", "png", "size", "items", "deflated", "deflated items"], "too-large")
    expected["length"] = "truncated"
    command = [sys.executable, "-c", _UNDER_A_CAP, *expected]
    reasons = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout.split()
    assert dict(zip(expected, reasons, strict=True)) == expected


def test_files_from_real_devices(data):
    for path in [*(data / "dicom/chest").iterdir(), *(data / "dicom/nonchest").iterdir()]:
        radiograph = load(path)
        assert radiograph.pixels.std() > 0.1, path
        if path.parent.name == "nonchest":
            assert not radiograph.tagged_frontal_chest
    for name in ("ct.dcm", "mr.dcm"):
        assert refusal(data / "dicom/nonxray" / name) == ("not-a-radiograph", False)


def test_files_as_they_come_from_the_field(data):
    field = data / "field"
    normal = load(field / "control-normal.dcm").pixels
    for name in ("empty-modality-lut.dcm", "high-bit-15.dcm", "adult-with-age-000Y.dcm"):
        assert np.array_equal(load(field / name).pixels, normal), name
    for name in ("format.bmp", "format.webp"):
        assert np.abs(load(field / name).pixels - normal).mean() < 0.02, name  # The WebP file is lossy.
    shuttered = load(field / "border-with-shutter.dcm").pixels
    assert np.array_equal(shuttered, np.pad(load(field / "control-abnormal.dcm").pixels, 40))
    for name, code in (("photo-with-glare.jpg", "photograph"), ("child-without-age.dcm", "possible-child")):
        assert [warning.code for warning in load(field / name).warnings] == [code]
    assert refusal(field / "format.zip") == ("unsupported-format", True)
    assert refusal(field / "companion-other-ai-capture.dcm") == ("other-result", False)
    for name in ("companion-bone-only.dcm", "companion-edge-enhanced.dcm"):
        assert refusal(field / name) == ("companion", False)
