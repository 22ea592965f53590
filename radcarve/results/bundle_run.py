"""What `python -m monai.bundle run` calls. Users' model folders name this function, so its arguments must stay."""

from collections.abc import Iterable

from radcarve.api.model import StrPath, load
from radcarve.errors import RadCarveError
from radcarve.export.formats import DEFAULT_FORMATS, outputs_for
from radcarve.results import layout
from radcarve.results.runner import Batch
from radcarve.results.summary import SOMETHING_FAILED, Summary
from radcarve.util.privacy import silence_dicom_libraries


def run_bundle(
    bundle_root: StrPath,
    dataset_dir: StrPath,
    output_dir: StrPath,
    formats: Iterable[str] | str | None = None,
    device: str | None = None,
    precision: str = "exact",
) -> Summary:
    """Do what `radcarve report` does, for a model's `configs/inference.json`. It silences pydicom's warnings too.

    Raises:
        RadCarveError: The run cannot start, or some file failed. The others have then been reported.
    """
    # MONAI's command line turns a folder that is named by digits into a number.
    model, source, output = str(bundle_root), str(dataset_dir), str(output_dir)
    if not (model and source and output):
        raise RadCarveError("bundle_root, dataset_dir and output_dir must not be empty")
    silence_dicom_libraries()
    outputs = outputs_for(formats or DEFAULT_FORMATS)
    summary = Batch(source, output, load(model, device, precision), outputs).run()
    outcome = f"{summary}. See {layout.SUMMARY} in {output}"
    if summary.exit_code == SOMETHING_FAILED:  # MONAI ignores what is returned, and would exit 0.
        raise RadCarveError(outcome)
    print(outcome)
    return summary
