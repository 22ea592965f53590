"""What the five operators share: ports that are declared with their types, and a model.

Everything comes from holoscan, whose classes `monai.deploy.core` only re-exports. Importing that loads all of MONAI.
"""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from holoscan.core import Condition, Fragment, Operator, OperatorSpec, SchedulingStatusType

from radcarve.api.model import Model, StrPath, load
from radcarve.api.outcome import as_rejection
from radcarve.bundle.folder import STARTER
from radcarve.bundle.packaged import bundle_in
from radcarve.errors import InputRejected
from radcarve.results.summary import INTERRUPTED
from radcarve_ops.records import LoadedImage

ModelLike = Model | StrPath
Before = TypeVar("Before", bound=LoadedImage)
After = TypeVar("After", bound=LoadedImage)
SERIES_PORT = "study_selected_series_list"


class RadCarveOperator(Operator):
    """An operator with typed ports and a model.

    `model` is a loaded model or its folder. With none, it is that of the operator before, or else the starter.
    `site` is a site file for a `model` that is given as a folder, or for the starter.
    """

    inputs: ClassVar[dict[str, type]] = {}
    """What each input port takes."""
    outputs: ClassVar[dict[str, type]] = {}
    """What each output port gives."""

    def __init__(
        self, fragment: Fragment, *args: Any, model: ModelLike | None = None, site: StrPath | None = None, **kwargs: Any
    ) -> None:
        # Kept on the application, so that operators that are given one path share one copy of the weights.
        self._loaded: dict[tuple[Path, StrPath | None], Model] = vars(fragment).setdefault("_radcarve_models", {})
        if isinstance(model, Model) and site is not None:
            raise ValueError("a loaded model has its site already; give the site file to radcarve.load")
        self.model = (
            model if isinstance(model, Model) else self._load(model or STARTER, site) if model or site else None
        )
        super().__init__(fragment, *args, **({"name": type(self).__name__} | kwargs))

    def setup(self, spec: OperatorSpec) -> None:
        """Declare the ports."""
        for port in self.inputs:
            spec.input(port)
        for port in self.outputs:
            spec.output(port)

    def _receive(self, op_input: Any) -> Any:
        ((port, kind),) = self.inputs.items()
        record = op_input.receive(port)
        if not isinstance(record, kind):
            raise TypeError(f"the port {port!r} of {self.name} takes a {kind.__name__}, not a {type(record).__name__}")
        return record

    def _model_for(self, record: LoadedImage | None = None) -> Model:
        return self.model or (record.model if record else None) or self._load(STARTER)

    def _load(self, path: StrPath, site: StrPath | None = None) -> Model:
        folder = bundle_in(Path(path).expanduser())
        if (key := (folder.resolve(), site)) not in self._loaded:
            self._loaded[key] = load(folder, site=site)
        return self._loaded[key]


class When(Condition):
    """Lets its operator tick whenever a function says so."""

    def __init__(self, fragment: Fragment, is_ready: Callable[[], bool]) -> None:
        self._is_ready = is_ready
        super().__init__(fragment)

    def check(self, timestamp: int) -> tuple[SchedulingStatusType, None]:
        return (SchedulingStatusType.READY if self._is_ready() else SchedulingStatusType.WAIT), None


def advance(record: Before, kind: type[After], stage: Callable[[Before], After]) -> After:
    """The stage's result, or else an empty record of that `kind`, which says why there is none."""
    rejection = record.rejection
    if not (rejection or record.finished):
        try:
            if not record._inputs.stop.signal:
                return stage(record)
            rejection = INTERRUPTED
        except Exception as error:
            rejection = as_rejection(error)
    fields: dict[str, Any] = {**carried(record), "rejection": rejection}
    return kind(**fields)


def carried(record: LoadedImage) -> dict[str, Any]:
    """The fields that every kind of record has."""
    return {each.name: getattr(record, each.name) for each in fields(LoadedImage)}


def unusable(cause: str) -> InputRejected:
    """The rejection of a record that an author's operator has spoilt."""
    return InputRejected("operator-error", f"an operator changed the record, and {cause}", failed=True)
