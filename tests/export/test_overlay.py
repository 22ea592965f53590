import numpy as np
import pytest
from PIL import ImageColor

from radcarve.anatomy.boxes import common_area
from radcarve.errors import InputRejected
from radcarve.export.pictures.marks import ABNORMAL_COLOUR, LESION_COLOUR, REVIEW_COLOUR
from radcarve.export.pictures.overlay import IMAGE_SIDE, TOP_BAR, Film, encode_png
from radcarve.imaging.loader import load
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import Finding, Sentence
from tests.export.reports import LESIONS, SENTENCES, make_report, normal, review_of_one_lung, with_lesions
from tests.imaging.variants import chest, save


@pytest.mark.parametrize("stretch", [1, 2])
def test_a_box_is_drawn_on_its_anatomy(tmp_path, stretch):
    radiograph = load(save(tmp_path / "a", pixels=np.repeat(chest(), stretch, axis=0), PixelSpacing=[1, stretch]))
    report = make_report(radiograph, sentences=SENTENCES[3:], review_regions=())
    width = IMAGE_SIDE * 460 / 488
    film = np.asarray(Film(report, radiograph).overlay)[TOP_BAR:, : int(width)]
    lines = (film == ImageColor.getrgb(ABNORMAL_COLOUR)).all(axis=2)
    for x0, y0, x1, y1 in (np.rint(mark.tag).astype(int) for mark in Film(report, radiograph).marks):
        lines[max(y0 - 1, 0) : y1 + 2, max(x0 - 1, 0) : x1 + 2] = False
    ys, xs = np.nonzero(lines)
    # The right lower zone and costophrenic angle together, on the left of the picture.
    expected = np.array([0.06, 0.52, 0.44, 0.76]) * [width, IMAGE_SIDE, width, IMAGE_SIDE]
    np.testing.assert_allclose([xs.min(), ys.min(), xs.max(), ys.max()], expected, atol=2)


def test_stated_lesions_are_drawn_and_a_possible_one_is_dashed(radiograph):
    overlay = np.asarray(Film(make_report(radiograph, **with_lesions(radiograph)), radiograph).overlay)[TOP_BAR:]
    red, width = (overlay == ImageColor.getrgb(LESION_COLOUR)).all(axis=2), IMAGE_SIDE * 460 / 488

    def drawn(name):
        """The red share of the left, right and bottom edges of each box."""
        boxes = np.rint(np.array(LESIONS[name]) * [width, IMAGE_SIDE, width, IMAGE_SIDE]).astype(int)
        return [edge.mean() for x0, y0, x1, y1 in boxes for edge in (red[y0:y1, x0], red[y0:y1, x1], red[y1, x0:x1])]

    assert min(drawn("nodule or mass")) == 1
    assert all(0.4 < share < 0.9 for share in drawn("pneumothorax"))
    assert max(drawn("edema") + drawn("opacity")) == 0


def test_a_normal_film_has_no_boxes(radiograph):
    film = np.asarray(Film(make_report(radiograph, **normal(radiograph)), radiograph).overlay)[TOP_BAR:, :900]
    assert not np.ptp(film, axis=2).any()


def test_a_review_of_one_lung_marks_that_lung_alone(radiograph):
    film = np.asarray(Film(make_report(radiograph, **review_of_one_lung()), radiograph).overlay)[TOP_BAR:, :900]
    amber = (film == ImageColor.getrgb(REVIEW_COLOUR)).all(axis=2)
    assert amber[:, :450].any() and not np.ptp(film[:, 450:], axis=2).any()


def test_a_finding_with_no_side_is_named_on_both(radiograph):
    report = make_report(radiograph, sentences=(Sentence(text="Pneumothorax.", units=(1,)),), review_regions=())
    assert [mark.words for mark in Film(report, radiograph).marks] == ["1 Pneumothorax (side?)"] * 2


def test_tags_stay_in_the_picture_and_hide_no_other(radiograph):
    columns, rows = radiograph.info.columns, radiograph.info.rows
    boxes = [(0, 0, 60, 40), (columns - 50, rows - 40, columns, rows), (150, 150, 300, 280)]
    findings = [
        Finding(name=name, status="present", boxes=[(x0, y0, x1 - n, y1 - n) for x0, y0, x1, y1 in boxes])
        for n, name in enumerate(["edema", "nodule or mass", "pleural effusion"])
    ]
    film = Film(make_report(radiograph, findings=findings), radiograph)
    tags = [mark.tag for mark in film.marks]
    assert sum(mark.is_lesion for mark in film.marks) == 9
    assert all(x0 >= 0 and y0 >= 0 and x1 <= film.size[0] and y1 <= film.size[1] for x0, y0, x1, y1 in tags)
    assert not any(common_area(tag, other) for index, tag in enumerate(tags) for other in tags[:index])


def test_long_text_is_not_cut_off(radiograph):
    sentences = (Sentence(text="word " * 600 + "x" * 300, units=(1,)),)
    overlay = np.asarray(Film(make_report(radiograph, sentences=sentences), radiograph).overlay)
    assert overlay.shape[0] > TOP_BAR + IMAGE_SIDE
    assert (overlay[:, -10:] == overlay[0, -1]).all() and (overlay[-10:] == overlay[0, -1]).all()


def test_our_own_overlay_is_skipped(tmp_path, radiograph):
    (tmp_path / "a.png").write_bytes(encode_png(Film(make_report(radiograph), radiograph).overlay))
    with pytest.raises(InputRejected, match="own-output"):
        load(tmp_path / "a.png")


def test_a_mirrored_image_gets_no_confident_side_marker(radiograph):
    def is_amber(code):
        report = make_report(radiograph, warnings=(Notice(code=code, message="Look."),))
        bar = np.asarray(Film(report, radiograph).overlay)[:TOP_BAR, :880]
        return [(edge == ImageColor.getrgb(REVIEW_COLOUR)).all(axis=2).any() for edge in (bar[:, :200], bar[:, -200:])]

    assert (is_amber("orientation"), is_amber("ap-view")) == ([True, True], [False, False])
