"""The Python API."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydicom import Dataset

from radcarve import stages
from radcarve.anatomy.regions import check_region
from radcarve.api.outcome import Outcome, as_rejection
from radcarve.api.report import Report
from radcarve.api.site_file import read_site
from radcarve.bundle.folder import STARTER, load_bundle
from radcarve.bundle.network import Network, choose_device
from radcarve.errors import InputRejected, RadCarveError
from radcarve.findings.sources import Source, open_source
from radcarve.findings.table_source import TableSource
from radcarve.imaging import sources
from radcarve.imaging.discovery import discover
from radcarve.imaging.radiograph import Notice, Radiograph, pixel_digest
from radcarve.imaging.sources import ImageLike
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.outside import FindingsLike, OutsideFindings, as_rows
from radcarve.report.record import ModelInfo, ReportRecord
from radcarve.report.site import Site
from radcarve.runtime import native
from radcarve.runtime.optimise import optimise
from radcarve.runtime.precision import arithmetic_for, notices

_log = logging.getLogger(__name__)
StrPath = str | os.PathLike[str]
_SWAPPED_AXES = (
    "The chest is not upright. An array is rows by columns, and MONAI's LoadImage gives columns by rows: "
    "transpose such an array. Rotating it instead would swap left and right."
)


class Model:
    """A loaded model, from `radcarve.load`. `report`, `report_many`, `describe`, `info` and `site` are public."""

    def __init__(
        self,
        network: Network,
        info: ModelInfo,
        warnings: tuple[Notice, ...] = (),
        site: Site | None = None,
        source: Source | None = None,
    ) -> None:
        self.network, self.warnings, self.site, self.source = network, warnings, site or Site(), source
        self.info = info.model_copy(update={"findings_from": source.info}) if source else info

    def __repr__(self) -> str:
        return f"<radcarve.Model {self.info.title}>"

    @property
    def vocabulary(self) -> Vocabulary:
        """The words by which the safety rules read this model's sentences."""
        return self.network.vocabulary

    def report(self, image: ImageLike, findings: FindingsLike | None = None) -> Report:
        """Draft the report of one image.

        Args:
            image: A DICOM or picture file, as a path, bytes or a binary stream; a pydicom Dataset; a Pillow image; or
                an array or tensor of rows by columns, as a viewer shows it. It is left as it is.
            findings: Another model's, to state in place of this one's: ``{"model": "Acme 2", "edema": 0.9}``, or a list
                of dicts with `finding`, `probability` and perhaps `side`, `box` and `model`.

        Raises:
            InputRejected: The image cannot be read, is not an upright frontal chest radiograph, or has no findings from
                the source that the model was loaded with.
        """
        reload, detected = self._detect(image, findings)
        return Report.of(self._report(detected), reload, pixel_digest(detected.radiograph))

    def report_many(self, images: Iterable[ImageLike] | ImageLike) -> Iterator[Outcome]:
        """An outcome for each image, in order, each made only when it is asked for. One bad image stops nothing.

        A folder, alone or among the images, stands for every file in it at any depth.
        """
        inputs: Iterable[tuple[ImageLike, InputRejected | None]] = _each(images)
        if isinstance(self.source, TableSource):
            inputs = list(inputs)
            self.expect(known for each, _ in inputs if (known := each if isinstance(each, Dataset) else _path(each)))
        for index, (image, rejection) in enumerate(inputs):
            report = None
            try:
                report = None if rejection else self.report(image)
            except Exception as error:
                rejection = as_rejection(error)
            yield Outcome(index, _path(image), report, rejection)

    def expect(self, images: Iterable[Path | Dataset]) -> None:
        """Show a findings table all the images of a run, so that a row which fits several is given to none."""
        if isinstance(self.source, TableSource):
            self.source.expect(images)

    def findings_for(
        self, radiograph: Radiograph, path: Path | None = None, given: FindingsLike | OutsideFindings | None = None
    ) -> OutsideFindings | None:
        """Those that are `given`, or else the source's. None when this model finds its own. Raises InputRejected."""
        if isinstance(given, OutsideFindings):
            return given
        if given is not None:
            try:
                return OutsideFindings.of(as_rows(given), self.vocabulary)
            except ValueError as error:
                raise InputRejected("bad-findings", f"the findings cannot be read: {error}", failed=True) from None
        try:
            return self.source.findings(radiograph, path) if self.source else None
        except InputRejected:
            stages.encode(self.network, radiograph)  # No source need cover a lateral, which is skipped as ever.
            raise

    def detect(
        self, radiograph: Radiograph, findings: OutsideFindings | None = None, **changes: Any
    ) -> stages.Detected:
        """The first stage, under this model's site and finding source."""
        findings = findings or self.findings_for(radiograph)
        return stages.detect(self.network, radiograph, site=self.site, findings=findings, **changes)

    def report_radiograph(self, radiograph: Radiograph, findings: OutsideFindings | None = None) -> ReportRecord:
        """The three stages in turn, for RadCarve's own callers, which have loaded the image."""
        return self._report(self.detect(radiograph, findings))

    def describe(self, image: ImageLike, regions: Iterable[str]) -> str:
        """Write the text of one region set, under the safety rules of a report. It is empty if they leave nothing.

        Raises:
            InputRejected: As for `report`.
            RadCarveError: A region is unknown, or none of them is detected in the image.
        """
        try:
            members = frozenset(map(check_region, [regions] if isinstance(regions, str) else regions))
        except ValueError as error:
            raise RadCarveError(str(error)) from None
        if not members:
            raise RadCarveError("name at least one region")
        _, detected = self._detect(image)
        sentences = [sentence.text for sentence in stages.describe(self.network, detected, members)]
        return " ".join([*sentences, *([stages.MIRRORED.message] if stages.MIRRORED in detected.warnings else [])])

    def _detect(self, image: ImageLike, given: FindingsLike | None = None) -> tuple[sources.Loader, stages.Detected]:
        load_image = sources.capture(image)
        try:
            radiograph = load_image()
            return load_image, self.detect(radiograph, self.findings_for(radiograph, _path(image), given))
        except InputRejected as rejection:
            if rejection.reason == "rotated" and sources.is_array(image):
                raise InputRejected(rejection.reason, _SWAPPED_AXES, rejection.failed) from None
            raise

    def _report(self, detected: stages.Detected) -> ReportRecord:
        return stages.generate(self.network, stages.plan(self.network, detected), self.info, self.warnings)


def _path(image: ImageLike) -> Path | None:
    return Path(image) if isinstance(image, str | os.PathLike) else None


def _each(images: Iterable[ImageLike] | ImageLike) -> Iterator[tuple[ImageLike, InputRejected | None]]:
    """Each image or file, and each folder that cannot be searched with the reason."""
    for image in sources.several(images):
        if isinstance(image, str | os.PathLike) and os.path.isdir(image):  # noqa: PTH112 (Path.is_dir can raise)
            yield from ((found.path, found.rejection) for found in discover([Path(image)]))
        else:
            yield image, None


def load(
    path: StrPath | None = None,
    device: str | None = None,
    precision: str = "exact",
    site: StrPath | None = None,
    findings: StrPath | None = None,
) -> Model:
    """Load a model folder, or with no path the starter, whose weights are for non-commercial research only.

    Args:
        path: A folder that `radcarve train` wrote.
        device: Such as ``cpu`` or ``cuda:1``. The default is CUDA where there is one.
        precision: ``exact``, or ``fast``, which rounds the large layers. Unless `radcarve check-fast` has passed for
            the model, each of its reports then has a warning.
        site: A site file, whose thresholds, template and other choices then apply to every report.
        findings: Where the findings come from, if not from this model: a findings table, the name of an installed
            finding source, or ``given`` when each call of `report` will bring them.

    Raises:
        ModelError: The folder, a backbone that it names, the finding source or the device cannot be used.
        RadCarveError: The site file or the findings table has a fault, whose line the message names.
    """
    target = choose_device(device)
    arithmetic = arithmetic_for(precision, target)
    folder = STARTER if path is None else Path(path).expanduser()
    network, info = load_bundle(folder)
    vocabulary = network.vocabulary
    source = None if findings is None else open_source(os.fspath(findings), vocabulary)
    scored = vocabulary.findings if source else network.calibration.assessed if network.finding_head else None
    choices = None if site is None else read_site(Path(site).expanduser(), vocabulary, scored, source is not None)
    warnings = notices(folder, info.sha256, arithmetic)
    for warning in warnings:
        _log.warning("%s See `radcarve check-fast --help`.", warning.message)
    if arithmetic in ("int8", "bf16") and native.kernels is None:
        _log.warning("%s", native.MISSING)
    if arithmetic != "fp32":  # So that a result names what made it, and is never taken for an exact one.
        info = info.model_copy(update={"version": f"{info.version}+{arithmetic}"})
    return Model(optimise(network, arithmetic, target), info, warnings, choices, source)
