"""Where the boxes and their labels go on the picture. The overlay and the page share this layout."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from PIL import ImageFont

from radcarve.anatomy.regions import Box
from radcarve.export.lesions import Lesion, overlap
from radcarve.export.outline import Passage
from radcarve.imaging.radiograph import ImageInfo

TAG_FONT = 18
_TAG_HEIGHT = 26
_TAG_PADDING = 7
_NUMBER = 22
_HALF_LINE = 2
"""A tag starts at the outer edge of its box's line."""


@dataclass(frozen=True)
class Mark:
    """One lesion box and its tag, in the picture's pixels."""

    lesion: Lesion
    box: Box
    tag: Box
    words: str

    def lies_in(self, boxes: Iterable[Box]) -> bool:
        """Whether the centre of its box is inside any of these."""
        x, y = (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2
        return any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in boxes)

    @property
    def words_width(self) -> float:
        return self.tag[2] - self.tag[0] - 2 * _TAG_PADDING


class RegionMark(NamedTuple):
    """One of a passage's boxes and the square that holds its number, in the picture's pixels."""

    passage: Passage
    box: Box
    tag: Box


def mark_lesions(lesions: Sequence[Lesion], image: ImageInfo, size: tuple[int, int]) -> list[Mark]:
    """A finding's largest box is tagged with its words and the others with its letter, so that little is hidden."""
    wanted = [
        (lesion, scaled(box, image, size), lesion.label if index else lesion.title)
        for lesion in lesions
        for index, box in enumerate(lesion.boxes)
    ]
    marks: list[Mark] = []
    # The long tags are the hardest to place, and choose first.
    for lesion, box, words in sorted(wanted, key=lambda each: -len(each[2])):
        width = min(font(TAG_FONT).getlength(words) + 2 * _TAG_PADDING, size[0])
        x0, y0, x1, y1 = box[0] - _HALF_LINE, box[1] - _HALF_LINE, box[2] + _HALF_LINE, box[3] + _HALF_LINE
        # The corners are best. After them comes any place that touches the box.
        xs = (x0, x1 - width)
        corners = [(x, y) for y in (y0 - _TAG_HEIGHT, y1) for x in xs]
        corners += [(x, y) for y in (y0 - _TAG_HEIGHT, y1) for x in range(int(x0), int(x1), _TAG_HEIGHT)]
        rows = (y0 + row * _TAG_HEIGHT for row in range(int((y1 - y0) / _TAG_HEIGHT) + 1))
        corners += [(x, y) for y in rows for x in (x0 - width, x1, *xs)]
        tags, boxes = [mark.tag for mark in marks], [each[1] for each in wanted]
        # A tag that names one side should not lie over the other.
        far_half = (0, 0, size[0] / 2, size[1]) if x0 + x1 > size[0] else (size[0] / 2, 0, *size)
        tag = clearest(corners, (width, _TAG_HEIGHT), size, tags, [far_half], boxes)
        marks.append(Mark(lesion, box, tag, words))
    return marks


def region_line(lesions: Sequence[Mark]) -> int:
    """A region's line is thin, and thinner still beside lesions, which the eye should find first."""
    return 1 if lesions else 2


def mark_regions(
    passages: Sequence[Passage], image: ImageInfo, size: tuple[int, int], lesions: Sequence[Mark]
) -> list[RegionMark]:
    """Each passage's boxes, with its number where that hides no other label and no lesion."""
    uses: Counter[str] = Counter()
    tags = [mark.tag for mark in lesions]
    clear = [(x0 - 3, y0 - 3, x1 + 3, y1 + 3) for x0, y0, x1, y1 in (mark.box for mark in lesions)]
    marks = []
    for passage in passages:
        for region, box in passage.boxes.items():
            # A region in several passages gets nested outlines, so that each colour shows.
            inset = uses[region] * (region_line(lesions) + 2)
            uses[region] += 1
            x0, y0, x1, y1 = scaled(box, image, size)
            x0, y0 = x0 + inset, y0 + inset
            x1, y1 = max(x1 - inset, x0), max(y1 - inset, y0)
            steps = range(0, max(int(x1 - x0) - _NUMBER, 0) + 1, 10)
            corners = [(x0 + step, y) for y in (y0, max(y1 - _NUMBER, y0)) for step in steps]
            tags.append(clearest(corners, (_NUMBER, _NUMBER), size, tags, clear))
            marks.append(RegionMark(passage, (x0, y0, x1, y1), tags[-1]))
    return marks


def clearest(
    corners: Iterable[tuple[float, float]], extent: tuple[float, float], size: tuple[int, int], *hidden: Sequence[Box]
) -> Box:
    """The first place for a label, moved into the picture, that covers the least of each of `hidden` in turn."""
    width, height = extent
    inside = [(max(min(x, size[0] - width), 0), max(min(y, size[1] - height), 0)) for x, y in corners]
    return min(
        ((x, y, x + width, y + height) for x, y in inside),
        key=lambda place: [round(sum(overlap(place, box) for box in boxes), 3) for boxes in hidden],
    )


def scaled(box: Box, image: ImageInfo, size: tuple[int, int]) -> Box:
    """A box of the source image, on a picture of it that has this width and height."""
    x_scale, y_scale = size[0] / image.columns, size[1] / image.rows
    return box[0] * x_scale, box[1] * y_scale, box[2] * x_scale, box[3] * y_scale


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font, so that the picture is the same on every system."""
    return ImageFont.load_default(size)
