import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from radcarve.imaging.display import render
from radcarve.imaging.loader import load
from tests.imaging.variants import chest, dataset, lut, save, wide

PLAIN = chest() / 255
RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)
seeded = settings(derandomize=True, deadline=None, database=None)


def scaled(values):
    return (values - values.min()) / np.ptp(values)


@seeded
@given(
    slope=st.sampled_from([0.25, 1, 3]),
    intercept=st.integers(-2000, 2000),
    centre=st.integers(1000, 3000),
    width=st.integers(800, 8000),
    function=st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]),
    inverted=st.booleans(),
)
def test_agrees_with_pydicom_and_inverts_last(slope, intercept, centre, width, function, inverted):
    header = dataset(
        RAMP,
        12,
        RescaleSlope=slope,
        RescaleIntercept=intercept,
        WindowCenter=centre * slope + intercept,
        WindowWidth=width * slope,
        VOILUTFunction=function,
        PhotometricInterpretation="MONOCHROME1" if inverted else "MONOCHROME2",
    )
    expected = scaled(apply_voi_lut(apply_modality_lut(RAMP, header), header))
    pixels, warnings = render(RAMP, header)
    np.testing.assert_allclose(pixels, 1 - expected if inverted else expected, atol=1e-6)
    assert not warnings


@seeded
@given(dtype=st.sampled_from(["u1", "i1", "u2", "i2", ">i2", "u4", "i4", "f4"]), seed=st.integers(0, 2**32))
def test_any_sample_type_is_scaled_linearly(dtype, seed):
    random = np.random.default_rng(seed)
    bounds = np.iinfo("i4" if dtype == "f4" else dtype)
    low = random.integers(bounds.min, bounds.max - 20)
    stored = random.integers(low, random.integers(low + 20, bounds.max), (40, 30), endpoint=True).astype(dtype)
    np.testing.assert_allclose(render(stored)[0], scaled(stored.astype(np.float64)), atol=1e-4)


def test_the_first_of_several_windows(tmp_path):
    path = save(tmp_path / "a", WindowCenter=[150.5, 20], WindowWidth=[101, 10])
    np.testing.assert_allclose(load(path).pixels, np.clip((chest() - 100.0) / 100, 0, 1), atol=1e-6)


@pytest.mark.parametrize("declared_bits", [8, 12, 16])
def test_a_voi_table_is_scaled_by_its_real_output(tmp_path, declared_bits):
    table = np.rint((np.arange(256) / 255) ** 2 * 1023)
    path = save(tmp_path / "a", VOILUTSequence=lut(table, bits=declared_bits), WindowCenter=9, WindowWidth=9)
    np.testing.assert_allclose(load(path).pixels, PLAIN**2, atol=1e-3)


def test_a_table_holds_its_ends_beyond_its_range(tmp_path):
    path = save(tmp_path / "a", pixels=wide(), VOILUTSequence=lut(np.arange(101), first=100))
    np.testing.assert_allclose(load(path).pixels, np.clip((chest() - 100.0) / 100, 0, 1), atol=1e-6)


@pytest.mark.parametrize(("centre", "width"), [(30000, 1000), (128, 0), (0, 20)])
def test_a_window_that_would_blank_the_image_is_ignored(tmp_path, centre, width):
    radiograph = load(save(tmp_path / "a", WindowCenter=centre, WindowWidth=width))
    np.testing.assert_allclose(radiograph.pixels, PLAIN, atol=1e-6)
    assert [warning.code for warning in radiograph.warnings] == ["window"]


@pytest.mark.parametrize(("photometric", "shape"), [("MONOCHROME1", "IDENTITY"), ("MONOCHROME2", "INVERSE")])
def test_a_contradicting_lut_shape_loses(tmp_path, photometric, shape):
    stored = 255 - chest() if photometric == "MONOCHROME1" else chest()
    radiograph = load(
        save(tmp_path / "a", pixels=stored, PhotometricInterpretation=photometric, PresentationLUTShape=shape)
    )
    np.testing.assert_allclose(radiograph.pixels, PLAIN, atol=1e-6)
    assert [warning.code for warning in radiograph.warnings] == ["lut-shape"]


@pytest.mark.parametrize(
    ("border", "padding"),
    [
        ([-30000], {"PixelPaddingValue": ("SS", -30000)}),
        ([-30000], {"PixelPaddingValue": ("US", 2**16 - 30000)}),
        ([30000], {"PixelPaddingValue": ("SS", 30000)}),
        ([-900, -950], {"PixelPaddingValue": ("SS", -1000), "PixelPaddingRangeLimit": ("SS", -900)}),
        ([-30000], {}),
    ],
)
def test_padding_is_black_and_out_of_the_range(tmp_path, border, padding):
    data = dataset(np.vstack([wide(dtype=np.int16), np.resize(np.int16(border), (50, 460))]))
    for keyword, (vr, value) in padding.items():
        data.add_new(keyword, vr, value)
    pixels = load(save(tmp_path / "a", data)).pixels
    np.testing.assert_allclose(pixels[:-50], PLAIN, atol=1e-6)
    assert not pixels[-50:].any()
