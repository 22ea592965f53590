"""One self-contained HTML page, where pointing at a sentence lights up its regions, and at a lesion its boxes."""

import base64
import hashlib
import io
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from radcarve.export.lesions import LESION_COLOUR
from radcarve.export.outline import BY_RULE, LESIONS, NEEDS_REVIEW, NO_SENTENCES
from radcarve.export.pictures.marks import TAG_FONT, scaled
from radcarve.export.pictures.overlay import Film
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.record import DISCLAIMER, ReportRecord
from radcarve.version import __version__


def render_page(report: ReportRecord, radiograph: Radiograph, shared: Film | None = None) -> str:
    film = shared or Film(report, radiograph)
    jpeg = io.BytesIO()
    film.picture.save(jpeg, "JPEG", quality=90)
    regions = [[scaled(box, report.image, film.size) for box in each.boxes.values()] for each in film.outline.marked]
    marks = [(mark, [number for number, boxes in enumerate(regions, 1) if mark.lies_in(boxes)]) for mark in film.marks]
    return _template().render(
        report=report,
        outline=film.outline,
        marks=marks,
        numbered=film.regions,
        size=film.size,
        film=film.picture,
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
