"""The boxes of what is abnormal, and where their tags go on the picture. The overlay and the page share this layout."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from PIL import ImageFont

from radcarve.anatomy.boxes import area, common_area
from radcarve.anatomy.regions import Box, side_of
from radcarve.export.outline import Outline, Passage, capitalised, in_words
from radcarve.imaging.radiograph import ImageInfo
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.record import ReportRecord
from radcarve.report.stated import Finding

# Light enough to read on a radiograph and to carry black letters.
LESION_COLOUR, REVIEW_COLOUR, ABNORMAL_COLOUR, NORMAL_COLOUR = "#ff6b61", "#ffb833", "#56b4e9", "#5fd6a4"
TAG_FONT, TAG_PADDING = 24, 8
_TAG_HEIGHT = 32
_HALF_LINE = 2
"""A tag starts at the outer edge of its box's line."""


@dataclass(frozen=True)
class Mark:
    """A lesion's box or a region's, with its tag, in the picture's pixels."""

    labels: tuple[str, ...]
    """The labels of the passages that it belongs to."""
    box: Box
    words: str
    colour: str
    is_lesion: bool = False
    possible: bool = False
    """A lesion that is only possible has a dashed box."""
    tag: Box = (0, 0, 0, 0)


def lay_out(report: ReportRecord, outline: Outline, size: tuple[int, int]) -> list[Mark]:
    """The lesions and the regions of the abnormal sentences, each tag placed where it hides the least."""
    wanted = [*_lesions(report, outline, size), *_regions(report, outline, size)]
    lesions = [mark.box for mark in wanted if mark.is_lesion]
    marks: list[Mark] = []
    # The long tags are the hardest to place, and choose first.
    for mark in sorted(wanted, key=lambda each: -len(each.words)):
        words = " ".join(mark.words.split())
        width = min(font(TAG_FONT).getlength(words) + 2 * TAG_PADDING, size[0])
        marks.append(replace(mark, words=words, tag=_place(mark.box, width, size, [m.tag for m in marks], lesions)))
    return marks


def colour_of(passage: Passage) -> str:
    """The colour of a passage's region boxes."""
    return REVIEW_COLOUR if passage.is_review else ABNORMAL_COLOUR if passage.abnormal else NORMAL_COLOUR


def scaled(box: Box, image: ImageInfo, size: tuple[int, int]) -> Box:
    """A box of the source image, on a picture of it that has this width and height."""
    x_scale, y_scale = size[0] / image.columns, size[1] / image.rows
    return box[0] * x_scale, box[1] * y_scale, box[2] * x_scale, box[3] * y_scale


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font, so that the picture is the same on every system."""
    return ImageFont.load_default(size)


def _lesions(report: ReportRecord, outline: Outline, size: tuple[int, int]) -> Iterator[Mark]:
    """On each side, a finding's largest box is tagged with its name, and the others with its sentence's number."""
    for finding in outline.stated:
        labels = tuple(each.label for each in outline.passages if finding.name in each.findings)
        named = set()
        for box in sorted(finding.boxes, key=area, reverse=True):
            half = box[0] + box[2] < report.image.columns
            words = labels[0] if half in named and labels else " ".join([*labels[:1], _name(finding)])
            named.add(half)
            yield Mark(labels, scaled(box, report.image, size), words, LESION_COLOUR, True, finding.possible)


def _regions(report: ReportRecord, outline: Outline, size: tuple[int, int]) -> Iterator[Mark]:
    """The findings that have no lesion box are named on each side, since a name on one would claim that side."""
    uses: Counter[str] = Counter()
    for passage in (each for each in outline.passages if each.abnormal):
        unboxed = [_name(each) for each in outline.stated if each.name in passage.findings and not each.boxes]
        name = "Needs review" if passage.is_review else ", ".join(unboxed)
        named = {side_of(region): region for region in reversed(passage.boxes)}.values()
        for region, box in passage.boxes.items():
            # A region of several sentences gets nested outlines, so that each shows.
            inset = uses[region] * 6
            uses[region] += 1
            x0, y0, x1, y1 = scaled(box, report.image, size)
            inner = x0 + inset, y0 + inset, max(x1 - inset, x0 + inset), max(y1 - inset, y0 + inset)
            yield Mark(
                (passage.label,), inner, f"{passage.label} {name if region in named else ''}", colour_of(passage)
            )


def _name(finding: Finding) -> str:
    known = load_vocabulary().findings.get(finding.name)
    doubt = " (side?)" if known and known.sided and not finding.side else ""
    return capitalised(("possible " if finding.possible else "") + in_words(finding.name) + doubt)


def _place(box: Box, width: float, size: tuple[int, int], tags: Sequence[Box], lesions: Sequence[Box]) -> Box:
    """The first place at the box that covers the least of other tags, then of the far side, then of lesions."""
    x0, y0, x1, y1 = box[0] - _HALF_LINE, box[1] - _HALF_LINE, box[2] + _HALF_LINE, box[3] + _HALF_LINE
    corners = [(x, y) for y in (y0 - _TAG_HEIGHT, y1) for x in (x0, x1 - width)]
    corners += [(x, y) for y in (y0 - _TAG_HEIGHT, y1) for x in range(int(x0), int(x1), _TAG_HEIGHT)]
    corners += [(x, y) for y in range(int(y0), int(y1), _TAG_HEIGHT) for x in (x0 - width, x1, x0, x1 - width)]
    # The tag of a box on one side should not lie over the other.
    middle = size[0] / 2
    far_side = [(0, 0, middle, size[1])] if x0 > middle * 0.9 else [(middle, 0, *size)] if x1 < middle * 1.1 else []
    best: tuple[list[float], Box] | None = None
    for x, y in corners:
        x, y = max(min(x, size[0] - width), 0), max(min(y, size[1] - _TAG_HEIGHT), 0)
        place = (x, y, x + width, y + _TAG_HEIGHT)
        covered = [round(sum(common_area(place, each) for each in boxes), 3) for boxes in (tags, far_side, lesions)]
        if not any(covered):
            return place
        best = min(best or (covered, place), (covered, place), key=lambda each: each[0])
    assert best
    return best[1]
