"""An existing model, as the start of a training run."""

from pathlib import Path

from torch import nn

from radcarve.bundle.folder import load_bundle

_FINDING_TOKENS = ("regions.findings", "calls", "conditioner.finding_identity")


class Initial:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.network, self.info = load_bundle(folder)

    def load_into(self, module: nn.Module, part: str, assessed: tuple[str, ...] | None = None) -> None:
        """Finding tokens start afresh unless `assessed` is the model's own list, in its order."""
        state = self.network.get_submodule(part).state_dict()
        stale = () if assessed in (None, self.network.calibration.assessed) else _FINDING_TOKENS
        module.load_state_dict({key: value for key, value in state.items() if key not in stale}, strict=not stale)
