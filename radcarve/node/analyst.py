"""The child process that keeps the model loaded, so that an image which crashes it cannot take the node along."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydicom import Dataset

from radcarve.api.outcome import Outcome, ResultKey, Setup
from radcarve.export.messages.message import Message
from radcarve.imaging import loader
from radcarve.imaging.radiograph import Radiograph
from radcarve.node import logs
from radcarve.node.config import NodeConfig
from radcarve.report.frontals import DISAGREEMENT, Frontal
from radcarve.report.record import ReportRecord
from radcarve.util.child import serve

if TYPE_CHECKING:
    from radcarve.api.model import Model


class Analyst:
    """Call `start` once, then for each image `open` and, unless it is a resend, `draft`."""

    def __init__(self, config: NodeConfig) -> None:
        self.config = config
        self._model: Model | None = None

    def start(self) -> Setup:
        """Load the model."""
        self._setup = self.load_model().model_copy(update={"settings": self.config.results.export_settings()})
        return self._setup

    def open(self, path: Path) -> ResultKey:
        """Read an image, and ask the finding source if there is one."""
        self._radiograph = loader.load(path)
        self._findings = self._model.findings_for(self._radiograph) if self._model else None
        self._key = ResultKey.of(self._radiograph, self._setup, self._findings)
        return self._key

    def draft(self, roles: Collection[str], earlier: Sequence[Frontal]) -> tuple[Outcome, Message]:
        """The results for the image that was opened last, numbered after the `earlier` frontals of its study."""
        report = self.report(self._radiograph)
        outcome = Outcome(key=self._key).drafted(report, self._radiograph, self._setup, roles, earlier)
        return outcome, message_for(outcome.report or report, self._radiograph.header)

    def load_model(self) -> Setup:
        """With `report`, all that touches the model. Only the child process imports torch."""
        from radcarve.api.model import load

        settings = self.config.model
        self._model = load(settings.path, settings.device, settings.precision, self.config.site, self.config.findings)
        return Setup(model=self._model.info, site=self._model.site)

    def report(self, radiograph: Radiograph) -> ReportRecord:
        """The five stages on one image."""
        assert self._model
        return self._model.report_radiograph(radiograph, self._findings)


def message_for(report: ReportRecord, header: Dataset | None) -> Message:
    """A draft's part of its study's message. It quotes no other draft, since that one may be withdrawn."""
    warnings = tuple(each for each in report.warnings if each.code != DISAGREEMENT)
    return Message.of(report.model_copy(update={"warnings": warnings}), header)


if __name__ == "__main__":
    logs.set_up()
    analysts: list[Analyst] = []

    def answer(method: str, *arguments: Any) -> object:
        """The first request is "start", with the analyst to start."""
        if method == "start":
            analysts[:], arguments = arguments, ()
        return getattr(analysts[0], method)(*arguments)

    serve(answer)
