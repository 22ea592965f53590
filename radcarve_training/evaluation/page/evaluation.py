"""The evaluation as one self-contained HTML page."""

import base64
import io
from collections.abc import Mapping

from radcarve.export.pictures.overlay import preview
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.localisation import open_image
from radcarve_training.evaluation.page import render
from radcarve_training.evaluation.page.plots import plot
from radcarve_training.evaluation.results import Case, Evaluation, Table

_THUMBNAIL = 320


def render_page(evaluation: Evaluation, samples: Mapping[tuple[str, str], Sample]) -> str:
    """`samples` holds the worst cases' images, by corpus and id."""

    def thumbnail(case: Case) -> str:
        jpeg = io.BytesIO()
        preview(open_image(samples[case.corpus, case.image]), _THUMBNAIL).save(jpeg, "JPEG", quality=80)
        return _data_url("image/jpeg", jpeg.getvalue())

    def figure(table: Table) -> str | None:
        svg = plot(table)
        return _data_url("image/svg+xml", svg) if svg else None

    return render(__package__, "evaluation.html", evaluation=evaluation, thumbnail=thumbnail, figure=figure)


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
