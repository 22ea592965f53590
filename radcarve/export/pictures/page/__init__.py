"""The self-contained HTML pages: a draft's, where pointing at a sentence lights up its boxes, and a folder's index."""

import base64
import hashlib
import io
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from radcarve.export.outline import in_words, name_image, name_model, name_study
from radcarve.export.pictures import marks
from radcarve.export.pictures.overlay import Film
from radcarve.export.text import draft_text
from radcarve.report.record import DISCLAIMER
from radcarve.version import __version__


def render_page(film: Film) -> str:
    report, jpeg = film.report, io.BytesIO()
    film.picture.save(jpeg, "JPEG", quality=90)
    return page_template("draft").render(
        report=report,
        film=film,
        outline=film.outline,
        jpeg=Markup(base64.b64encode(jpeg.getvalue()).decode()),
        study=name_study(report.exam, report.image.study_uid),
        image=name_image(report),
        model=name_model(report.model),
        not_assessed=", ".join(map(in_words, report.not_assessed)),
        text=draft_text(report),
        marks=marks,
    )


@cache
def page_template(name: str) -> Template:
    """NAME.html, with the shared style and its own script, which is the only one that the page lets run."""
    style, script = ((files(__name__) / each).read_text(encoding="utf-8") for each in ("page.css", f"{name}.js"))
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "style": Markup(style),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "disclaimer": DISCLAIMER,
        "version": __version__,
    }
    return environment.get_template(f"{name}.html")
