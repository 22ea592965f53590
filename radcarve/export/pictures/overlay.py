"""The radiograph with its boxes, beside the numbered sentences."""

import io
from functools import cached_property

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from radcarve.anatomy.regions import Box
from radcarve.export.lesions import LESION_COLOUR, Lesion
from radcarve.export.outline import BY_RULE, LESIONS, NEEDS_REVIEW, NO_SENTENCES, REVIEW_COLOUR, Outline, Passage
from radcarve.export.pictures.marks import TAG_FONT, Mark, RegionMark, font, mark_lesions, mark_regions, region_line
from radcarve.imaging.frame import Frame
from radcarve.imaging.radiograph import Radiograph
from radcarve.imaging.tags import MAKER
from radcarve.report.record import DISCLAIMER, ReportRecord

IMAGE_SIDE = 960
_PAGE_SIDE = 1280
TOP_BAR = 44
_PANEL = 520
_MARGIN = 24
_CHIP = 24
_LESION_LINE = 4
_DASH = 14
_PNG_HEADER = 33
_BACKGROUND, _TEXT, _MUTED = "#11151b", "#eef2f6", "#a3afbd"


def preview(radiograph: Radiograph, side: int) -> Image.Image:
    """The image in 8 bits at its true shape, with `side` pixels along its longer edge."""
    frame = Frame.fit(radiograph.info.rows, radiograph.info.columns, side, radiograph.pixel_aspect)
    resized = Image.fromarray(radiograph.pixels).resize(
        (frame.width, frame.height), Image.Resampling.BICUBIC, reducing_gap=1.5
    )
    return Image.fromarray(np.rint(np.asarray(resized).clip(0, 1) * 255).astype(np.uint8))


class Film:
    """What the overlay and the page share, each part worked out when it is first needed."""

    def __init__(self, report: ReportRecord, radiograph: Radiograph) -> None:
        self._report, self._radiograph = report, radiograph
        frame = Frame.fit(radiograph.info.rows, radiograph.info.columns, IMAGE_SIDE, radiograph.pixel_aspect)
        self.size = frame.width, frame.height
        """The overlay's. The page lays out its lesions at this size too, and the browser scales them."""

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self._report)

    @cached_property
    def picture(self) -> Image.Image:
        """At the page's size, which is the larger."""
        return preview(self._radiograph, _PAGE_SIDE)

    @cached_property
    def marks(self) -> list[Mark]:
        return mark_lesions(self.outline.lesions, self._report.image, self.size)

    @cached_property
    def regions(self) -> list[RegionMark]:
        return mark_regions(self.outline.marked, self._report.image, self.size, self.marks)


def draw_overlay(report: ReportRecord, radiograph: Radiograph, shared: Film | None = None) -> Image.Image:
    shared = shared or Film(report, radiograph)
    outline, marks = shared.outline, shared.marks
    film = shared.picture.resize(shared.size, Image.Resampling.BICUBIC).convert("RGB")
    _draw_regions(film, shared.regions, region_line(marks))
    _draw_lesions(film, marks)
    panel = _panel(outline)
    # The canvas grows with the text, so that no sentence is ever cut off.
    canvas = Image.new("RGB", (film.width + _PANEL, max(TOP_BAR + film.height, panel.height)), _BACKGROUND)
    canvas.paste(film, (0, TOP_BAR))
    canvas.paste(panel, (film.width, 0))
    draw = ImageDraw.Draw(canvas)
    (first, second), colour = outline.side_labels, REVIEW_COLOUR if outline.sides_in_doubt else _TEXT
    draw.text((12, TOP_BAR / 2), first, colour, font(20), anchor="lm")
    draw.text((film.width - 12, TOP_BAR / 2), second, colour, font(20), anchor="rm")
    return canvas


def encode_png(overlay: Image.Image) -> bytes:
    """Marked as ours, so that the loader skips it."""
    # Pillow tries every filter on each row, which doubles the time.
    png = bytes(imagecodecs.png_encode(np.asarray(overlay), level=1, filter=imagecodecs.PNG.FILTER.UP))
    mark = io.BytesIO()
    PngImagePlugin.putchunk(mark, b"tEXt", f"Software\0{MAKER}".encode())
    return png[:_PNG_HEADER] + mark.getvalue() + png[_PNG_HEADER:]


def _draw_regions(film: Image.Image, regions: list[RegionMark], line: int) -> None:
    draw = ImageDraw.Draw(film)
    for passage, (x0, y0, x1, y1), _ in regions:
        # The shadow keeps the line visible over the heart and the abdomen.
        draw.rectangle((x0 + 1, y0 + 1, x1 + 1, y1 + 1), outline=_BACKGROUND, width=line)
        draw.rectangle((x0, y0, x1, y1), outline=passage.colour, width=line)
    for passage, _, tag in regions:
        draw.rectangle(tag, _BACKGROUND, passage.colour)
        _centre(draw, tag, passage.label, passage.colour, 16)


def _draw_lesions(film: Image.Image, marks: list[Mark]) -> None:
    """A possible lesion has a dashed box and a hollow tag."""
    draw = ImageDraw.Draw(film)
    for mark in marks:
        edges = _edges(mark.box, dashed=mark.lesion.possible)
        for colour, half in (("black", _LESION_LINE / 2 + 1), (LESION_COLOUR, _LESION_LINE / 2)):
            for x0, y0, x1, y1 in edges:
                draw.rectangle((x0 - half, y0 - half, x1 + half - 1, y1 + half - 1), colour)
    for mark in marks:
        _tag(draw, mark.tag, mark.words, mark.lesion)


def _edges(box: Box, dashed: bool) -> list[Box]:
    """The four sides, or dashes along them that keep the corners whole."""
    x0, y0, x1, y1 = box

    def strokes(start: float, end: float) -> list[tuple[float, float]]:
        gaps = max(round((end - start) / _DASH / 2), 1) if dashed else 0
        points = np.linspace(min(start, end), max(start, end), 2 * gaps + 2).tolist()
        return list(zip(points[::2], points[1::2], strict=True))

    across = [(start, y, end, y) for y in (y0, y1) for start, end in strokes(x0, x1)]
    return across + [(x, start, x, end) for x in (x0, x1) for start, end in strokes(y0, y1)]


def _tag(draw: ImageDraw.ImageDraw, place: Box, words: str, lesion: Lesion) -> None:
    draw.rectangle(place, _BACKGROUND if lesion.possible else LESION_COLOUR, LESION_COLOUR, width=2)
    _centre(draw, place, words, _TEXT if lesion.possible else "black", TAG_FONT)


def _centre(draw: ImageDraw.ImageDraw, place: Box, words: str, colour: str, size: int) -> None:
    middle = (place[0] + place[2] + 1) / 2, (place[1] + place[3] + 1) / 2
    draw.text(middle, " ".join(words.split()), colour, font(size), anchor="mm")


def _panel(outline: Outline) -> Image.Image:
    column = _Column()
    column.write("RadCarve draft report", 24, _TEXT, gap=4)
    column.write(DISCLAIMER, 15, REVIEW_COLOUR, gap=6)
    column.write(outline.subject.image_in_brief, 14, _MUTED, gap=16)
    for warning in outline.warnings:
        column.write(f"Warning: {warning}", 16, REVIEW_COLOUR, gap=12)
    if outline.lesions:
        column.write(LESIONS.upper(), 13, _MUTED, gap=6)
        for lesion in outline.lesions:
            column.write(f"{lesion.text} ({lesion.extent})", 19, _TEXT, gap=6, chip=lesion)
        column.write("", 13, _MUTED, gap=10)
        column.write("FINDINGS", 13, _MUTED, gap=6)
    if not outline.passages:
        column.write(NO_SENTENCES, 19, _TEXT, gap=14)
    for passage in outline.passages:
        column.write(passage.text, 19, _TEXT, gap=1, chip=passage)
        column.write(passage.place + (f" ({BY_RULE})" if passage.by_rule else ""), 14, _MUTED, gap=0, indent=True)
        column.write(NEEDS_REVIEW if passage.needs_review else "", 14, REVIEW_COLOUR, gap=14, indent=True)
    if outline.review:
        column.write(outline.review.text, 19, REVIEW_COLOUR, gap=14, chip=outline.review)
    if outline.ratio:
        column.write(outline.ratio.text, 15, _TEXT, gap=12)
    if outline.not_assessed:
        column.write(f"Not assessed. {outline.not_assessed.lead}", 15, _TEXT, gap=2)
        folded = f"{outline.not_assessed.fold}, which the full report lists." if outline.not_assessed.others else ""
        column.write(folded, 14, _MUTED, gap=12)
    column.write(f"Model: {outline.model}", 12, _MUTED, gap=_MARGIN)
    return column.render()


class _Column:
    """Paragraphs down the panel, drawn once their height is known."""

    def __init__(self) -> None:
        self._y = 10
        self._lines: list[tuple[int, int, str, int, str]] = []
        self._chips: list[tuple[int, Passage | Lesion]] = []

    def write(
        self, text: str, size: int, colour: str, gap: int, chip: Passage | Lesion | None = None, indent: bool = False
    ) -> None:
        x = _MARGIN + (_CHIP + 12 if chip or indent else 0)
        if chip:
            self._chips.append((self._y, chip))
        for line in _wrap(text, size, _PANEL - _MARGIN - x):
            self._lines.append((x, self._y, line, size, colour))
            self._y += round(size * 1.35)
        self._y += gap

    def render(self) -> Image.Image:
        panel = Image.new("RGB", (_PANEL, self._y), _BACKGROUND)
        draw = ImageDraw.Draw(panel)
        for x, y, line, size, colour in self._lines:
            draw.text((x, y), line, colour, font(size))
        for y, chip in self._chips:
            place = (_MARGIN, y, _MARGIN + _CHIP, y + _CHIP)
            if isinstance(chip, Lesion):
                _tag(draw, place, chip.label, chip)
            else:
                draw.rounded_rectangle(place, 4, chip.colour)
                _centre(draw, place, chip.label, "black", 17)
        return panel


def _wrap(text: str, size: int, width: int) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and font(size).getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
            continue
        while word:
            end = min(len(word), width)
            while end > 1 and font(size).getlength(word[:end]) > width:
                end -= 1
            lines.append(word[:end])
            word = word[end:]
    return lines
