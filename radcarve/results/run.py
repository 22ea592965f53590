"""A model over many files, into an output folder, where one bad file never stops the others."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from radcarve.api.model import Model, StrPath, load
from radcarve.api.outcome import Outcome, ResultKey, Setup, as_rejection
from radcarve.api.report import Report
from radcarve.errors import RadCarveError
from radcarve.export.formats import DEFAULT_FORMATS, SUMMARY, outputs_for
from radcarve.imaging.radiograph import Radiograph
from radcarve.results.folder import OutputFolder
from radcarve.results.inputs import Inputs
from radcarve.results.store import is_finished
from radcarve.results.summary import SOMETHING_FAILED, Summary
from radcarve.util.program import silence_dicom_libraries

Analysed = tuple[Outcome, Radiograph | None]


def draft_folder(
    inputs: Inputs | Iterable[Path],
    output: Path,
    model: Model,
    formats: Iterable[str] | str = DEFAULT_FORMATS,
    analysed: Iterable[Analysed] | None = None,
) -> Summary:
    """Report every input, until a signal comes. `analysed` gives the outcomes, where other processes make them."""
    outputs, setup = outputs_for(formats), Setup(model=model.info, site=model.site)
    files = inputs if isinstance(inputs, Inputs) else Inputs.search(inputs, output)
    if analysed is None:
        paths = enumerate(found.path for found in files.found)
        analysed = (analyse(at, path, partial(files.load, at), model, output, outputs) for at, path in paths)
    folder = OutputFolder(output, outputs, setup.settings, files.stop)
    try:
        folder.expect(files)
        files.show_to(model)
        remaining = iter(analysed)
        while not files.stop.signal and (each := next(remaining, None)):
            folder.write(files, *each, setup)
        return folder.close()
    finally:
        folder.release()


def analyse(
    index: int, path: Path, load: Callable[[], Radiograph], model: Model, output: Path, outputs: Collection[str]
) -> Analysed:
    """One input's outcome, without its files, and the image to make them from. The model is spared a finished one."""
    outcome = Outcome(index)
    try:
        radiograph = load()
        findings = model.findings_for(radiograph, path)
        key = ResultKey.of(radiograph, Setup(model=model.info, site=model.site), findings)
        outcome = replace(outcome, key=key)
        if is_finished(output, key, outputs):
            return outcome, None
        return replace(outcome, report=Report.of(model.report_radiograph(radiograph, findings))), radiograph
    except Exception as error:
        return replace(outcome, rejection=as_rejection(error)), None


def run_bundle(
    bundle_root: StrPath,
    dataset_dir: StrPath,
    output_dir: StrPath,
    formats: Iterable[str] | str | None = None,
    device: str | None = None,
    precision: str = "exact",
    site: StrPath | None = None,
) -> Summary:
    """Do what `radcarve report` does, for a model's `configs/inference.json`. It silences pydicom's warnings too.

    Users' model folders name this function and its arguments.

    Raises:
        RadCarveError: The run cannot start, or some file failed. The others have then been reported.
    """
    # MONAI's command line turns a path that is named by digits into a number.
    folder, source, output = str(bundle_root), str(dataset_dir), str(output_dir)
    if not (folder and source and output):
        raise RadCarveError("bundle_root, dataset_dir and output_dir must not be empty")
    silence_dicom_libraries()
    outputs = outputs_for(formats or DEFAULT_FORMATS)
    model = load(folder, device, precision, None if site is None else str(site))
    summary = draft_folder([Path(source)], Path(output), model, outputs)
    words = f"{summary}. See {SUMMARY} in {output}"
    if summary.exit_code == SOMETHING_FAILED:  # MONAI ignores what is returned, and would exit 0.
        raise RadCarveError(words)
    print(words)
    return summary
