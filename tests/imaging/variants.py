"""One real radiograph, saved in the ways that devices and archives save them."""

from functools import cache

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, dcmread, dcmwrite, uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate

INSTANCE = "2.25.1001"


@cache
def chest():
    """pydicom-data's RG1, reduced, as 8 bits that span 0 to 255 with bone bright. Not square."""
    stored = dcmread(get_testdata_file("RG1_UNCR.dcm", download=False)).pixel_array
    small = -np.asarray(Image.fromarray(stored.astype(np.float32)).resize((460, 488), Image.Resampling.BOX))
    pixels = np.rint((small - small.min()) / np.ptp(small) * 255).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


def wide(factor=1, offset=0, dtype=np.uint16):
    return (chest().astype(np.int64) * factor + offset).astype(dtype)


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def dataset(pixels=None, bits=None, **attributes):
    """A PA chest CR. An attribute given as None is left out."""
    pixels = chest() if pixels is None else pixels
    bits = bits or 8 * pixels.itemsize
    colour = {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0}
    plain = {
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "SOPInstanceUID": INSTANCE,
        "StudyInstanceUID": "2.25.1002",
        "SeriesInstanceUID": "2.25.1003",
        "Modality": "CR",
        "PatientName": "Synthetic^Patient",
        "PatientID": "SYNTHETIC-7",
        "PatientBirthDate": "19600101",
        "PatientSex": "F",
        "StudyDate": "20200601",
        "StudyTime": "120000",
        "StudyID": "1",
        "AccessionNumber": "SYNTHETIC-A",
        "BodyPartExamined": "CHEST",
        "ViewPosition": "PA",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": pixels.tobytes(),
    }
    merged = plain | (colour if pixels.ndim == 3 else {}) | attributes
    result = item(**{keyword: value for keyword, value in merged.items() if value is not None})
    result.file_meta = FileMetaDataset()
    result.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return result


def save(path, data=None, syntax=None, **attributes):
    data = dataset(**attributes) if data is None else data
    if syntax:
        data.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dcmwrite(path, data, enforce_file_format=True)
    return path


def encapsulated(syntax, frame, pixels=None, bits=None, **attributes):
    data = dataset(pixels, bits, **attributes)
    data.PixelData = encapsulate([bytes(frame)])
    data["PixelData"].VR = "OB"
    data["PixelData"].is_undefined_length = True
    data.file_meta.TransferSyntaxUID = syntax
    return data


def lut(table, first=0, bits=16):
    entry = item(LUTDescriptor=[len(table) % 2**16, first, bits])
    entry["LUTDescriptor"].VR = "US"
    entry.add_new("LUTData", "OW", np.asarray(table, "<u2").tobytes())
    return [entry]


def _saver(make, syntax=None):
    return lambda path: save(path, make(), syntax)


def _compressed(syntax):
    def make():
        data = dataset(wide(16), 12)
        data.compress(syntax, generate_instance_uid=False)
        return data

    return _saver(make)


def _bare(implicit, little=True, meta=False):
    def write(path):
        data = dataset(wide(16, dtype="<u2" if little else ">u2"), 12)
        if not meta:
            del data.file_meta
        dcmwrite(path, data, implicit_vr=implicit, little_endian=little)
        return path

    return write


def _picture(make, kind="PNG", **options):
    def write(path):
        make().save(path, kind, **options)
        return path

    return write


def _palette_png():
    image = Image.fromarray(255 - chest())
    image.putpalette([255 - index for index in range(256) for _ in "RGB"])
    return image


def _palette_dicom():
    data = dataset(255 - chest(), PhotometricInterpretation="PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        data.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        data.add_new(
            f"{colour}PaletteColorLookupTableData", "OW", (np.arange(255, -1, -1, "<i4") * 257).astype("<u2").tobytes()
        )
    return data


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def _rgb():
    return np.dstack([chest()] * 3)


_INVERTED = {"PhotometricInterpretation": "MONOCHROME1"}

TWINS = {
    "monochrome1": _saver(lambda: dataset(255 - chest(), **_INVERTED)),
    "monochrome1 inverse": _saver(lambda: dataset(255 - chest(), **_INVERTED, PresentationLUTShape="INVERSE")),
    "monochrome1 rescaled and windowed": _saver(
        lambda: dataset(
            wide(-16, 4080), 12, **_INVERTED, RescaleSlope=2, RescaleIntercept=-99, WindowCenter=4000, WindowWidth=9000
        )
    ),
    **{f"{bits} bits": _saver(lambda bits=bits: dataset(wide(2 ** (bits - 8)), bits)) for bits in (8, 10, 12, 14, 16)},
    "overlay in the unused bits": _saver(lambda: dataset(wide(16) | (wide() % 2 << 15), 12)),
    "high bit 15": _saver(lambda: dataset(wide(256), 12, HighBit=15)),
    "high bit 15, signed, windowed": _saver(
        lambda: dataset(wide(256, -32768, np.int16), 12, HighBit=15, WindowCenter=0, WindowWidth=4096)
    ),
    "high bit 15 declared and not meant": _saver(lambda: dataset(wide(1, 3000), 12, HighBit=15)),
    "empty modality lut": _saver(lambda: dataset(ModalityLUTSequence=[item(LUTDescriptor=None)])),
    "empty voi lut": _saver(lambda: dataset(VOILUTSequence=lut([]))),
    "signed": _saver(lambda: dataset(wide(16, -2048, np.int16), 12)),
    "signed 16 bits": _saver(lambda: dataset(wide(257, -32768, np.int16))),
    "rescaled": _saver(lambda: dataset(wide(4), 10, RescaleSlope=0.5, RescaleIntercept=-1024)),
    "negative slope": _saver(lambda: dataset(255 - chest(), RescaleSlope=-1, RescaleIntercept=255)),
    "empty rescale and window": _saver(lambda: dataset(RescaleSlope="", RescaleIntercept="", WindowCenter="")),
    "modality lut": _saver(lambda: dataset(wide(-1, 355), ModalityLUTSequence=lut(np.arange(255, -1, -1) * 9, 100))),
    "rgb": _saver(lambda: dataset(_rgb())),
    "rgb by plane": _saver(lambda: dataset(_rgb(), PlanarConfiguration=1, PixelData=chest().tobytes() * 3)),
    "ybr": _saver(
        lambda: dataset(np.dstack([chest(), *[wide(0, 128, np.uint8)] * 2]), PhotometricInterpretation="YBR_FULL")
    ),
    "palette colour": _saver(_palette_dicom),
    "implicit": _saver(lambda: dataset(wide(16), 12), uid.ImplicitVRLittleEndian),
    "big endian": _saver(lambda: dataset(wide(16, dtype=">u2"), 12), uid.ExplicitVRBigEndian),
    "deflated": _saver(lambda: dataset(wide(16), 12), uid.DeflatedExplicitVRLittleEndian),
    "rle": _compressed(uid.RLELossless),
    "jpeg-ls": _compressed(uid.JPEGLSLossless),
    "jpeg 2000": _compressed(uid.JPEG2000Lossless),
    "htj2k": _saver(
        lambda: encapsulated(uid.HTJ2KLossless, imagecodecs.htj2k_encode(wide(257), reversible=True), wide(257))
    ),
    "no preamble": _bare(implicit=False, meta=True),
    "no file meta, implicit": _bare(implicit=True),
    "no file meta, explicit": _bare(implicit=False),
    "no file meta, big endian": _bare(implicit=False, little=False),
    "png": _picture(lambda: Image.fromarray(chest())),
    "png 16 bits": _picture(lambda: Image.fromarray(wide(257))),
    "png 12 of 16 bits": _picture(lambda: Image.fromarray(wide(16))),
    "png rgb": _picture(lambda: Image.fromarray(_rgb())),
    "png rgba": _picture(lambda: Image.fromarray(_rgb()).convert("RGBA")),
    "png grey and alpha": _picture(lambda: Image.fromarray(chest()).convert("LA")),
    "png palette": _picture(_palette_png),
    **{kind: _picture(lambda: Image.fromarray(chest()), kind) for kind in ("bmp", "gif", "tiff", "jpeg2000")},
    "webp": _picture(lambda: Image.fromarray(chest()), "WEBP", lossless=True),
    "tiff 16 bits": _picture(lambda: Image.fromarray(wide(257)), "TIFF", compression="tiff_lzw"),
    "tiff 16 bits, white is zero": _picture(lambda: Image.fromarray(wide(-257, 65535)), "TIFF", tiffinfo={262: 0}),
    "tiff exif rotation": _picture(lambda: Image.fromarray(np.rot90(chest())), "TIFF", exif=exif(6)),
    "png exif rotation": _picture(lambda: Image.fromarray(np.rot90(chest())), exif=exif(6)),
}
"""Each writes a file that must load to exactly the plain file's pixels."""
