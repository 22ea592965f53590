"""The overlay: the radiograph with the boxes of what is abnormal, beside the draft's sentences."""

import io
import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from radcarve.anatomy.regions import Box
from radcarve.export.outline import Outline, Passage
from radcarve.export.pictures.marks import LESION_COLOUR, REVIEW_COLOUR, TAG_FONT, Mark, colour_of, font, lay_out
from radcarve.export.text import printable
from radcarve.imaging.preprocess import Frame
from radcarve.imaging.radiograph import Radiograph
from radcarve.imaging.tags import MAKER
from radcarve.report.record import DISCLAIMER, ReportRecord
from radcarve.report.stated import KINDS

IMAGE_SIDE = 960
_PAGE_SIDE = 1280
TOP_BAR = 44
_PANEL = 520
_MARGIN = 24
_CHIP = 28
_DASH = 14
_PNG_HEADER = 33
_BACKGROUND, _TEXT, _MUTED = "#11151b", "#eef2f6", "#a3afbd"


def preview(radiograph: Radiograph, side: int) -> Image.Image:
    """The image in 8 bits at its true shape, with `side` pixels along its longer edge."""
    frame = Frame.fit(radiograph.info.rows, radiograph.info.columns, side, radiograph.pixel_aspect)
    shown = Image.fromarray((radiograph.pixels * 255 + 0.5).astype(np.uint8))
    # Pillow widens a filter when it shrinks, so there the cheap one is as good.
    resampling = Image.Resampling.HAMMING if frame.height < shown.height else Image.Resampling.BICUBIC
    return shown.resize((frame.width, frame.height), resampling, reducing_gap=1.5)


class Film:
    """A radiograph with its report. Each part is made when a format first needs it, and then shared."""

    def __init__(self, report: ReportRecord, radiograph: Radiograph) -> None:
        self.report, self.radiograph, self.outline = report, radiograph, Outline.of(report)
        frame = Frame.fit(radiograph.info.rows, radiograph.info.columns, IMAGE_SIDE, radiograph.pixel_aspect)
        self.size = frame.width, frame.height
        """The image's width and height on the overlay. The page lays out its boxes at this size too."""

    @cached_property
    def picture(self) -> Image.Image:
        """The image at the page's size, which is larger than the overlay's."""
        return preview(self.radiograph, _PAGE_SIDE)

    @cached_property
    def marks(self) -> list[Mark]:
        return lay_out(self.report, self.outline, self.size)

    @cached_property
    def overlay(self) -> Image.Image:
        marked = self.picture.resize(self.size, Image.Resampling.HAMMING).convert("RGB")
        _draw_marks(ImageDraw.Draw(marked), self.marks)
        paragraphs = [(each, _wrap(each)) for each in _paragraphs(self.outline)]
        height = sum(len(lines) * each.pitch + each.gap for each, lines in paragraphs) + _MARGIN
        # The canvas grows with the text, so that no sentence is ever cut off.
        canvas = Image.new("RGB", (marked.width + _PANEL, max(TOP_BAR + marked.height, height)), _BACKGROUND)
        canvas.paste(marked, (0, TOP_BAR))
        draw, x, y = ImageDraw.Draw(canvas), marked.width + _MARGIN, _MARGIN // 2
        (first, second), colour = self.outline.side_labels, REVIEW_COLOUR if self.outline.sides_in_doubt else _TEXT
        draw.text((12, TOP_BAR / 2), first, colour, font(20), anchor="lm")
        draw.text((marked.width - 12, TOP_BAR / 2), second, colour, font(20), anchor="rm")
        for each, lines in paragraphs:
            if each.passage:
                _tag(draw, (x, y, x + _CHIP, y + _CHIP), each.passage.label, colour_of(each.passage), 20)
            for index, line in enumerate(lines):
                draw.text((x + each.indent, y + index * each.pitch), line, each.colour, font(each.size))
            y += len(lines) * each.pitch + each.gap
        return canvas


class _Paragraph(NamedTuple):
    """A paragraph of the overlay's panel, with the gap below it. An abnormal sentence's has its boxes' label."""

    text: str
    size: int
    colour: str
    gap: int = 14
    passage: Passage | None = None

    @property
    def pitch(self) -> int:
        return round(self.size * 1.35)

    @property
    def indent(self) -> int:
        return _CHIP + 12 if self.passage else 0


def encode_png(overlay: Image.Image) -> bytes:
    """The PNG file, marked as ours so that the loader skips it."""
    # Pillow tries every filter on each row, which doubles the time.
    png = bytes(imagecodecs.png_encode(np.asarray(overlay), level=1, filter=imagecodecs.PNG.FILTER.UP))
    mark = io.BytesIO()
    PngImagePlugin.putchunk(mark, b"tEXt", f"Software\0{MAKER}".encode())
    return png[:_PNG_HEADER] + mark.getvalue() + png[_PNG_HEADER:]


def _draw_marks(draw: ImageDraw.ImageDraw, marks: list[Mark]) -> None:
    """The tags come last, so that no box is drawn through one. The shadow keeps a line visible over the heart."""
    for mark in sorted(marks, key=lambda mark: mark.is_lesion):
        edges, line = _edges(mark.box, mark.possible), 2 if mark.is_lesion else 1
        for colour, half in (("black", line + 1), (mark.colour, line)):
            for x0, y0, x1, y1 in edges:
                draw.rectangle((x0 - half, y0 - half, x1 + half - 1, y1 + half - 1), colour)
    for mark in marks:
        _tag(draw, mark.tag, mark.words, mark.colour, TAG_FONT)


def _edges(box: Box, dashed: bool) -> list[Box]:
    """The four sides, or dashes along them that keep the corners whole."""
    x0, y0, x1, y1 = box

    def strokes(start: float, end: float) -> list[tuple[float, float]]:
        gaps = max(round((end - start) / _DASH / 2), 1) if dashed else 0
        points = np.linspace(min(start, end), max(start, end), 2 * gaps + 2).tolist()
        return list(zip(points[::2], points[1::2], strict=True))

    across = [(start, y, end, y) for y in (y0, y1) for start, end in strokes(x0, x1)]
    return across + [(x, start, x, end) for x in (x0, x1) for start, end in strokes(y0, y1)]


def _tag(draw: ImageDraw.ImageDraw, place: Box, words: str, colour: str, size: int) -> None:
    draw.rectangle(place, colour)
    draw.text(((place[0] + place[2] + 1) / 2, (place[1] + place[3] + 1) / 2), words, "black", font(size), anchor="mm")


def _paragraphs(outline: Outline) -> Iterator[_Paragraph]:
    """The cautions, the abnormal sentences, then the rest."""
    abnormal = sorted((each for each in outline.passages if each.abnormal), key=lambda each: KINDS.index(each.kind))
    yield _Paragraph(DISCLAIMER, 18, REVIEW_COLOUR, gap=4)
    yield _Paragraph(f"{outline.image} {outline.credit}".strip(), 18, _MUTED, gap=18)
    if outline.priority:
        yield _Paragraph(outline.priority, 24, LESION_COLOUR)
    yield from (_Paragraph(f"Warning: {warning}", 20, REVIEW_COLOUR) for warning in outline.warnings)
    yield _Paragraph("IMPRESSION", 16, _MUTED, gap=6)
    yield from (_Paragraph(each.text, 24, _TEXT, 8, each) for each in abnormal)
    yield _Paragraph("" if abnormal else " ".join(outline.impression), 24, _TEXT, gap=18)
    if rest := " ".join([*(each.text for each in outline.passages if not each.abnormal), outline.ratio_text]).strip():
        yield _Paragraph("OTHER FINDINGS" if abnormal else "FINDINGS", 16, _MUTED, gap=6)
        yield _Paragraph(rest, 20, _TEXT, gap=22)
    yield _Paragraph(f"Not ruled out: {outline.not_ruled_out_text}", 18, _MUTED)


def _wrap(paragraph: _Paragraph) -> list[str]:
    """The longest lines that fit the panel."""
    width = _PANEL - 2 * _MARGIN - paragraph.indent
    for characters in range(2 * width // paragraph.size + 3, 1, -2):
        lines = textwrap.wrap(printable(paragraph.text), characters)
        if all(font(paragraph.size).getlength(line) <= width for line in lines):
            break
    return lines
