"""The radiograph with its boxes, beside the numbered sentences."""

import io
from collections import Counter
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from radcarve.anatomy.regions import Box
from radcarve.export.outline import NEEDS_REVIEW, NO_SENTENCES, REVIEW_COLOUR, Outline, Passage
from radcarve.imaging.frame import Frame
from radcarve.imaging.radiograph import Radiograph
from radcarve.imaging.tags import MAKER
from radcarve.reporting.report import DISCLAIMER, Report

IMAGE_SIDE = 960
TOP_BAR = 44
_PANEL = 520
_MARGIN = 24
_CHIP = 24
_LINE = 3
_BACKGROUND, _TEXT, _MUTED = "#11151b", "#eef2f6", "#a3afbd"


def preview(radiograph: Radiograph, side: int) -> Image.Image:
    """The image in 8 bits at its true shape, with `side` pixels along its longer edge."""
    frame = Frame.fit(radiograph.info.rows, radiograph.info.columns, side, radiograph.pixel_aspect)
    resized = Image.fromarray(radiograph.pixels).resize(
        (frame.width, frame.height), Image.Resampling.BICUBIC, reducing_gap=1.5
    )
    return Image.fromarray(np.rint(np.asarray(resized).clip(0, 1) * 255).astype(np.uint8))


def draw_overlay(report: Report, radiograph: Radiograph) -> Image.Image:
    outline = Outline.of(report)
    film = preview(radiograph, IMAGE_SIDE).convert("RGB")
    _draw_boxes(film, outline, film.width / report.image.columns, film.height / report.image.rows)
    panel = _panel(outline)
    # The canvas grows with the text, so that no sentence is ever cut off.
    canvas = Image.new("RGB", (film.width + _PANEL, max(TOP_BAR + film.height, panel.height)), _BACKGROUND)
    canvas.paste(film, (0, TOP_BAR))
    canvas.paste(panel, (film.width, 0))
    draw = ImageDraw.Draw(canvas)
    (first, second), colour = outline.side_labels, REVIEW_COLOUR if outline.sides_in_doubt else _TEXT
    draw.text((12, TOP_BAR / 2), first, colour, _font(20), anchor="lm")
    draw.text((film.width - 12, TOP_BAR / 2), second, colour, _font(20), anchor="rm")
    return canvas


def encode_png(overlay: Image.Image) -> bytes:
    """Marked as ours, so that the loader skips it."""
    info = PngImagePlugin.PngInfo()
    info.add_text("Software", MAKER)
    buffer = io.BytesIO()
    overlay.save(buffer, "PNG", pnginfo=info, compress_level=2)
    return buffer.getvalue()


def _draw_boxes(film: Image.Image, outline: Outline, x_scale: float, y_scale: float) -> None:
    draw = ImageDraw.Draw(film)
    uses: Counter[str] = Counter()
    corners = []
    for passage in outline.marked:
        for region, box in passage.boxes.items():
            # A region in several passages gets nested outlines, so that each colour shows.
            inset = uses[region] * (_LINE + 1)
            uses[region] += 1
            x0, y0 = box[0] * x_scale + inset, box[1] * y_scale + inset
            x1, y1 = max(box[2] * x_scale - inset, x0), max(box[3] * y_scale - inset, y0)
            draw.rectangle((x0 - 1, y0 - 1, x1 + 1, y1 + 1), outline="black", width=_LINE + 2)
            draw.rectangle((x0, y0, x1, y1), outline=passage.colour, width=_LINE)
            corners.append((passage, (x0, y0, x1, y1)))
    taken: list[tuple[float, float]] = []
    for passage, box in corners:
        taken.append(_free_spot(box, taken, film.size))
        _chip(draw, *taken[-1], passage)


def _free_spot(box: Box, taken: list[tuple[float, float]], size: tuple[int, int]) -> tuple[float, float]:
    """The first place along the box's top edge, then its bottom edge, where a chip hides no other."""
    x0, y0, x1, y1 = box
    spots = [
        (min(x0 + step, size[0] - _CHIP), min(y, size[1] - _CHIP))
        for y in (y0, max(y1 - _CHIP, y0))
        for step in range(0, max(int(x1 - x0) - _CHIP, 0) + 1, 2)
    ]
    free = (spot for spot in spots if all(max(abs(spot[0] - x), abs(spot[1] - y)) > _CHIP for x, y in taken))
    return next(free, spots[0])


def _chip(draw: ImageDraw.ImageDraw, x: float, y: float, passage: Passage) -> None:
    draw.rounded_rectangle((x, y, x + _CHIP, y + _CHIP), 4, passage.colour)
    draw.text((x + _CHIP / 2 + 0.5, y + _CHIP / 2 + 0.5), passage.label, "black", _font(17), anchor="mm")


def _panel(outline: Outline) -> Image.Image:
    column = _Column()
    column.write("RadCarve draft report", 24, _TEXT, gap=4)
    column.write(DISCLAIMER, 15, REVIEW_COLOUR, gap=18)
    for warning in outline.warnings:
        column.write(f"Warning: {warning}", 16, REVIEW_COLOUR, gap=12)
    if not outline.passages:
        column.write(NO_SENTENCES, 19, _TEXT, gap=14)
    for passage in outline.passages:
        column.write(passage.text, 19, _TEXT, gap=1, chip=passage)
        column.write(passage.place, 14, _MUTED, gap=0, indent=True)
        column.write(NEEDS_REVIEW if passage.needs_review else "", 14, REVIEW_COLOUR, gap=14, indent=True)
    if outline.review:
        column.write(outline.review.text, 19, REVIEW_COLOUR, gap=14, chip=outline.review)
    if outline.not_assessed:
        column.write(f"Not assessed. {outline.not_assessed}", 15, _MUTED, gap=12)
    column.write(f"Model: {outline.model}", 12, _MUTED, gap=_MARGIN)
    return column.render()


class _Column:
    """Paragraphs down the panel, drawn once their height is known."""

    def __init__(self) -> None:
        self._y = 10
        self._lines: list[tuple[int, int, str, int, str]] = []
        self._chips: list[tuple[int, Passage]] = []

    def write(
        self, text: str, size: int, colour: str, gap: int, chip: Passage | None = None, indent: bool = False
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
            draw.text((x, y), line, colour, _font(size))
        for y, passage in self._chips:
            _chip(draw, _MARGIN, y, passage)
        return panel


def _wrap(text: str, size: int, width: int) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and _font(size).getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
            continue
        while word:
            end = min(len(word), width)
            while end > 1 and _font(size).getlength(word[:end]) > width:
                end -= 1
            lines.append(word[:end])
            word = word[end:]
    return lines


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    # Pillow's own font, so that the picture is the same on every system.
    return ImageFont.load_default(size)
