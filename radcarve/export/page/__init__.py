"""One self-contained HTML page, where pointing at a sentence lights up its regions, and at a lesion its boxes."""

import base64
import hashlib
import io
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from radcarve.export.lesions import LESION_COLOUR
from radcarve.export.marks import TAG_FONT, mark_lesions, scaled
from radcarve.export.outline import BY_RULE, LESIONS, NEEDS_REVIEW, NO_SENTENCES, Outline
from radcarve.export.overlay import IMAGE_SIDE, preview
from radcarve.imaging.radiograph import Radiograph
from radcarve.reporting.report import DISCLAIMER, Report
from radcarve.version import __version__

_IMAGE_SIDE = 1280


def render_page(report: Report, radiograph: Radiograph) -> str:
    film = preview(radiograph, _IMAGE_SIDE)
    jpeg = io.BytesIO()
    film.save(jpeg, "JPEG", quality=90)
    outline = Outline.of(report)
    # The lesions are laid out at the overlay's size, and the browser scales them with the picture.
    width, height = (max(round(side * IMAGE_SIDE / _IMAGE_SIDE), 1) for side in film.size)
    regions = [[scaled(box, report.image, (width, height)) for box in each.boxes.values()] for each in outline.marked]
    marks = [
        (mark, [number for number, boxes in enumerate(regions, 1) if mark.lies_in(boxes)])
        for mark in mark_lesions(outline.lesions, report.image, (width, height))
    ]
    return _template().render(
        report=report,
        outline=outline,
        marks=marks,
        view_box=f"0 0 {width} {height}",
        film=film,
        jpeg=base64.b64encode(jpeg.getvalue()).decode(),
    )


@cache
def _template() -> Template:
    def read(name: str) -> str:
        return (files(__name__) / name).read_text(encoding="utf-8")

    script = read("page.js")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    constants = {
        "style": Markup(read("page.css")),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "disclaimer": DISCLAIMER,
        "no_sentences": NO_SENTENCES,
        "needs_review": NEEDS_REVIEW,
        "by_rule": BY_RULE,
        "lesions_heading": LESIONS,
        "lesion_colour": LESION_COLOUR,
        "tag_font": TAG_FONT,
        "version": __version__,
    }
    return environment.from_string(read("page.html"), constants)
