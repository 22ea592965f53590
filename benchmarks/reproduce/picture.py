"""A picture of planned sets and their text."""

from collections.abc import Sequence
from io import BytesIO
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from scipy import ndimage

from benchmarks.reproduce.scores import abnormal
from radcarve.anatomy.regions import HEART, LUNGS
from radcarve.report.record import ReportRecord
from radcarve_training.data.sample import Sample

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")


def draw(cases: Sequence[tuple[Sample, ReportRecord]], films: bool) -> bytes:
    """Each stated sentence in the colour of its set's boxes. Without `films`, only the paint is shown under them."""
    figure = Figure(figsize=(3.7 * len(cases), 5.2), layout="constrained")
    for (top, bottom), (sample, report) in zip(
        figure.subplots(2, len(cases), height_ratios=(2, 1), squeeze=False).T, cases, strict=True
    ):
        painted, normal = (
            np.asarray(Image.open(each), float) for each in (sample.image, sample.image.with_stem(sample.patient))
        )
        if films:
            top.imshow(painted, cmap="gray")
        else:
            top.imshow(ndimage.binary_closing(abs(painted - normal) > 8, iterations=4), cmap="gray_r", vmin=0, vmax=4)
        for region in report.regions.keys() & {*LUNGS, HEART}:
            top.add_patch(_box(report, region, color="#999999", linestyle=":"))
        truth, down = abnormal(each.text for each in sample.statements), 1.0
        stated = [each for each in report.sentences if each.findings]
        lines = [(each.text + " (wrong)" * (each.text not in truth), each.regions) for each in stated]
        lines += [(f"Missed: {text}", ()) for text in sorted(truth - {each.text for each in stated})]
        for at, (text, regions) in enumerate(lines):
            colour = _COLOURS[at % len(_COLOURS)] if regions else "black"
            for region in regions:
                top.add_patch(_box(report, region, color=colour, linewidth=2))
            wrapped = fill(text, 44) + f"\n{{{', '.join(regions)}}}" * bool(regions)
            bottom.text(0, down, wrapped, color=colour, va="top", fontsize=9)
            down -= 0.1 * len(wrapped.splitlines()) + 0.04
        top.set(xticks=[], yticks=[], title=f"A {sample.attributes['lesions']} film")
        bottom.set_axis_off()
    figure.savefig(picture := BytesIO(), format="png", dpi=100)
    return picture.getvalue()


def _box(report: ReportRecord, region: str, **style: object) -> Rectangle:
    x0, y0, x1, y1 = report.regions[region].box
    return Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, **style)  # type: ignore[arg-type]
