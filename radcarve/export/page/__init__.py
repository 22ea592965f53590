"""One self-contained HTML page, where pointing at a sentence lights up its regions."""

import base64
import hashlib
import io
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from radcarve.export.outline import NEEDS_REVIEW, NO_SENTENCES, Outline
from radcarve.export.overlay import preview
from radcarve.imaging.radiograph import Radiograph
from radcarve.reporting.report import DISCLAIMER, Report
from radcarve.version import __version__

_IMAGE_SIDE = 1280


def render_page(report: Report, radiograph: Radiograph) -> str:
    film = preview(radiograph, _IMAGE_SIDE)
    jpeg = io.BytesIO()
    film.save(jpeg, "JPEG", quality=90)
    return _template().render(
        report=report,
        outline=Outline.of(report),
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
        "version": __version__,
    }
    return environment.from_string(read("page.html"), constants)
