import numpy as np
import pytest
import torch

from radcarve.anatomy.regions import REGIONS, opposite
from radcarve.imaging.coverage import cut_off_warning, outside_regions
from radcarve.imaging.loader import load
from radcarve.imaging.preprocess import PreprocessConfig, to_square
from tests.phantoms import phantom


def on(side, *parts):
    return {f"{each} {part}" for each in (("right", "left") if side == "both" else [side]) for part in parts}


BASES = on("both", "lower lung zone", "costophrenic angle", "hemidiaphragm") | {"cardiac silhouette"}
TOPS = on("both", "apical zone", "upper lung zone", "clavicle")
RIGHT = on("right", "lung", "apical zone", "costophrenic angle", "hemidiaphragm")
RIGHT |= on("right", "upper lung zone", "mid lung zone", "lower lung zone")
LEFT = set(map(opposite, RIGHT))


def cut_phantom(window=np.s_[:, :], opaque=(), **changes):
    """The phantom's boxes end at the picture's edge, as a detector's may. Its lungs span rows 22 to 104."""
    image, mask = (each[window] for each in phantom(0))
    image = np.where(np.isin(mask, opaque), 215, image)
    square, frame = to_square(image.astype(np.float32) / 255, 1, PreprocessConfig(size=336))
    boxes = {}
    for value, region in enumerate(["right lung", "left lung", "cardiac silhouette"], 1):
        ys, xs = np.nonzero(mask == value)
        boxes[region] = (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
    boxes |= {name.replace("_", " "): box for name, box in changes.items()}
    return outside_regions(square, frame, {name: tuple(frame.to_model(box)) for name, box in boxes.items() if box})


@pytest.mark.parametrize(
    ("window", "missing"),
    [
        (np.s_[:, :], set()),
        (np.s_[18:108, 16:118], set()),
        (np.s_[:84], BASES),
        (np.s_[50:], TOPS),
        (np.s_[:, 42:], RIGHT),
        (np.s_[:, :90], LEFT | {"cardiac silhouette"}),
        (np.s_[:, 25:], on("right", "costophrenic angle")),
        (np.s_[:, :109], on("left", "costophrenic angle")),
    ],
)
def test_what_is_cut_off_is_named_on_its_own_side(window, missing):
    assert cut_phantom(window) == missing


def test_a_box_at_the_edge_is_not_enough_where_no_aerated_lung_is():
    assert cut_phantom(right_lung=(0, 22, 61, 128)) == set()


def test_an_apex_may_be_clipped_alone():
    assert cut_phantom(np.s_[28:], right_lung=(20, -6, 61, 77)) == {"right apical zone"}


def test_bases_that_are_cut_off_are_found_though_they_are_opaque():
    assert cut_phantom(np.s_[:84], opaque=[1, 2]) == BASES


def test_a_lung_that_is_opaque_or_not_detected_is_not_outside():
    assert cut_phantom(opaque=[1], right_lung=None) == set()
    assert cut_phantom(right_lung=None, left_lung=None, cardiac_silhouette=None) == set()


@pytest.mark.parametrize("box", [None, (20, 22, 90, 105)])
def test_half_a_lung_is_found_whatever_its_box(box):
    assert cut_phantom(np.s_[:, :90], left_lung=box) == LEFT | {"cardiac silhouette"}


@pytest.mark.parametrize(
    ("regions", "words"),
    [
        (BASES, "both lower lung zones, both costophrenic angles, both hemidiaphragms and the heart"),
        (TOPS, "both upper lung zones, both lung apices and both clavicles"),
        (LEFT | {"cardiac silhouette"}, "the left lung and the heart"),
        ({"right apical zone"}, "the right lung apex"),
    ],
)
def test_the_warning_names_what_is_missing(regions, words):
    warning = cut_off_warning(frozenset(regions))
    assert warning.code == "cut-off" and f"part of {words}." in warning.message


@pytest.mark.parametrize(
    ("name", "rows", "missing"),
    [
        ("bases-cut-off.dcm", 0, BASES),
        ("control-normal.dcm", 0.3, TOPS),
        ("control-normal.dcm", 0, set()),
        ("control-abnormal.dcm", 0, set()),
        ("border-with-shutter.dcm", 0, set()),
    ],
)
def test_real_radiographs_with_the_starters_boxes(data, starter, name, rows, missing):
    radiograph, network = load(data / "field" / name), starter.network
    pixels = radiograph.pixels[round(rows * radiograph.info.rows) :]
    square, frame = to_square(pixels, radiograph.pixel_aspect, network.config.preprocess)
    with torch.inference_mode():
        squares = torch.from_numpy(square)[None].to(network.device)
        boxes = network.detector(squares, network.encoder(squares)).boxes[0].tolist()
    assert outside_regions(square, frame, dict(zip(REGIONS, boxes, strict=True))) == missing
