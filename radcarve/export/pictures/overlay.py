"""The overlay: the radiograph with the boxes of what is abnormal, beside the draft's sentences."""

import io
from functools import cached_property

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from radcarve.anatomy.regions import Box
from radcarve.export.outline import Outline, Passage
from radcarve.export.pictures.marks import LESION_COLOUR, REVIEW_COLOUR, TAG_FONT, Mark, colour_of, font, lay_out
from radcarve.imaging.frame import Frame
from radcarve.imaging.radiograph import Radiograph
from radcarve.imaging.tags import MAKER
from radcarve.report.record import DISCLAIMER, ReportRecord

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
    """What the overlay and the page share, each part worked out when it is first needed."""

    def __init__(self, report: ReportRecord, radiograph: Radiograph) -> None:
        self._report, self._radiograph = report, radiograph
        frame = Frame.fit(radiograph.info.rows, radiograph.info.columns, IMAGE_SIDE, radiograph.pixel_aspect)
        self.size = frame.width, frame.height
        """The overlay's. The page lays out its boxes at this size too, and the browser scales them."""

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self._report)

    @cached_property
    def picture(self) -> Image.Image:
        """At the page's size, which is the larger."""
        return preview(self._radiograph, _PAGE_SIDE)

    @cached_property
    def marks(self) -> list[Mark]:
        return lay_out(self._report, self.outline, self.size)


def draw_overlay(report: ReportRecord, radiograph: Radiograph, shared: Film | None = None) -> Image.Image:
    shared = shared or Film(report, radiograph)
    outline = shared.outline
    film = shared.picture.resize(shared.size, Image.Resampling.HAMMING).convert("RGB")
    _draw_marks(ImageDraw.Draw(film), shared.marks)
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


def _panel(outline: Outline) -> Image.Image:
    """The abnormal sentences under their boxes' labels, then the rest."""
    column, abnormal = _Column(), [each for each in outline.passages if each.abnormal]
    column.write(DISCLAIMER, 18, REVIEW_COLOUR, gap=4)
    column.write(outline.image, 18, _MUTED, gap=18)
    if outline.priority:
        column.write(outline.priority, 24, LESION_COLOUR, gap=14)
    for warning in outline.warnings:
        column.write(f"Warning: {warning}", 20, REVIEW_COLOUR, gap=14)
    column.write("IMPRESSION", 16, _MUTED, gap=6)
    for passage in abnormal:
        column.write(passage.text, 24, _TEXT, gap=8, chip=passage)
    if not abnormal:
        column.write(" ".join(outline.impression), 24, _TEXT, gap=8)
    if rest := [*(each.text for each in outline.passages if not each.abnormal), *filter(None, [outline.ratio_text])]:
        column.write("", 16, _MUTED, gap=14)
        column.write("OTHER FINDINGS" if abnormal else "FINDINGS", 16, _MUTED, gap=6)
        column.write(" ".join(rest), 20, _TEXT, gap=8)
    column.write("", 16, _MUTED, gap=14)
    column.write(f"Not ruled out: {outline.not_ruled_out_text}", 18, _MUTED, gap=_MARGIN)
    return column.render()


class _Column:
    """Paragraphs down the panel, drawn once their height is known."""

    def __init__(self) -> None:
        self._y = 12
        self._lines: list[tuple[int, int, str, int, str]] = []
        self._chips: list[tuple[int, Passage]] = []

    def write(self, text: str, size: int, colour: str, gap: int, chip: Passage | None = None) -> None:
        x = _MARGIN + (_CHIP + 12 if chip else 0)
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
            _tag(draw, (_MARGIN, y, _MARGIN + _CHIP, y + _CHIP), chip.label, colour_of(chip), 20)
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
