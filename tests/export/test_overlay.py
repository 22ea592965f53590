import numpy as np
import pytest
from PIL import ImageColor

from radcarve.errors import InputRejected
from radcarve.export.lesions import LESION_COLOUR
from radcarve.export.outline import REVIEW_COLOUR, Outline
from radcarve.export.pictures.overlay import IMAGE_SIDE, TOP_BAR, draw_overlay, encode_png
from radcarve.imaging.loader import load
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import Sentence
from tests.export.reports import LESIONS, SENTENCES, make_report, with_lesions
from tests.imaging.variants import chest, save


@pytest.mark.parametrize("stretch", [1, 2])
def test_a_box_is_drawn_on_its_anatomy(tmp_path, stretch):
    radiograph = load(save(tmp_path / "a", pixels=np.repeat(chest(), stretch, axis=0), PixelSpacing=[1, stretch]))
    report = make_report(radiograph, sentences=SENTENCES[3:], review_regions=())
    width = IMAGE_SIDE * 460 / 488
    film = np.asarray(draw_overlay(report, radiograph))[TOP_BAR:, : int(width)]
    ys, xs = np.nonzero((film == ImageColor.getrgb(Outline.of(report).passages[0].colour)).all(axis=2))
    # The right lower zone and costophrenic angle together, on the left of the picture.
    expected = np.array([0.06, 0.52, 0.44, 0.76]) * [width, IMAGE_SIDE, width, IMAGE_SIDE]
    np.testing.assert_allclose([xs.min(), ys.min(), xs.max(), ys.max()], expected, atol=2)


def test_stated_lesions_are_drawn_and_a_possible_one_is_dashed(radiograph):
    overlay = np.asarray(draw_overlay(make_report(radiograph, **with_lesions(radiograph)), radiograph))[TOP_BAR:]
    red, width = (overlay == ImageColor.getrgb(LESION_COLOUR)).all(axis=2), IMAGE_SIDE * 460 / 488

    def drawn(name):
        """The red share of the left, right and bottom edges of each box."""
        boxes = np.rint(np.array(LESIONS[name]) * [width, IMAGE_SIDE, width, IMAGE_SIDE]).astype(int)
        return [edge.mean() for x0, y0, x1, y1 in boxes for edge in (red[y0:y1, x0], red[y0:y1, x1], red[y1, x0:x1])]

    assert min(drawn("nodule or mass")) == 1
    assert all(0.4 < share < 0.8 for share in drawn("pneumothorax"))
    assert max(drawn("edema") + drawn("opacity")) == 0


def test_findings_that_are_folded_away_take_no_room(radiograph):
    names = [f"rare finding {number}" for number in range(900)]
    overlay = draw_overlay(make_report(radiograph, not_assessed=[*names, "pneumothorax"]), radiograph)
    assert overlay.height == TOP_BAR + IMAGE_SIDE


def test_long_text_is_not_cut_off(radiograph):
    sentences = (Sentence(text="word " * 600 + "x" * 300, units=(1,)),)
    overlay = np.asarray(draw_overlay(make_report(radiograph, sentences=sentences), radiograph))
    assert overlay.shape[0] > TOP_BAR + IMAGE_SIDE
    assert (overlay[:, -10:] == overlay[0, -1]).all() and (overlay[-10:] == overlay[0, -1]).all()


def test_our_own_overlay_is_skipped(tmp_path, radiograph):
    (tmp_path / "a.png").write_bytes(encode_png(draw_overlay(make_report(radiograph), radiograph)))
    with pytest.raises(InputRejected, match="own-output"):
        load(tmp_path / "a.png")


def test_a_mirrored_image_gets_no_confident_side_marker(radiograph):
    def is_amber(code):
        report = make_report(radiograph, warnings=(Notice(code=code, message="Look."),))
        bar = np.asarray(draw_overlay(report, radiograph))[:TOP_BAR, :880]
        return [(edge == ImageColor.getrgb(REVIEW_COLOUR)).all(axis=2).any() for edge in (bar[:, :200], bar[:, -200:])]

    assert (is_amber("orientation"), is_amber("ap-view")) == ([True, True], [False, False])
