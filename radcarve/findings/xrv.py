"""The finding source for torchxrayvision's classifiers (Cohen et al., MIDL 2022), and an example of the interface."""

import hashlib
from pathlib import Path

import torch

from radcarve.errors import ModelError
from radcarve.imaging.radiograph import Radiograph


class TorchXRayVision:
    """`weights` is one of the library's names. The library downloads them on first use."""

    def __init__(self, weights: str | None = None) -> None:
        try:
            import torchxrayvision as xrv
        except ImportError:
            raise ModelError("it needs the `torchxrayvision` extra: pip install 'radcarve[torchxrayvision]'") from None
        known = [name for name in xrv.models.model_urls if name.startswith(("densenet", "resnet"))]
        if (weights := weights or "densenet121-res224-all") not in known:
            raise ModelError(f"torchxrayvision has no weights {weights!r}; choose from {', '.join(known)}")
        self._model = xrv.models.get_model(weights).eval()
        self._normalize, self._crop = xrv.utils.normalize, xrv.datasets.XRayCenterCrop()
        self._resize = xrv.datasets.XRayResizer(self._model.input_resolution)
        self.name, self.version = f"torchxrayvision {weights}", xrv.__version__
        self.sha256 = hashlib.sha256(Path(self._model.weights_filename_local).read_bytes()).hexdigest()

    @torch.inference_mode()
    def __call__(self, image: Radiograph) -> dict[str, float]:
        """The library scales each score so that 0.5 is its operating point.

        An output that these weights were not trained for has no operating point, and would always be 0.5.
        """
        square = self._resize(self._crop(self._normalize(image.pixels, 1)[None]))
        scores = self._model(torch.from_numpy(square)[None])[0].tolist()
        outputs = zip(self._model.targets, scores, self._model.op_threshs, strict=True)
        return {name: score for name, score, point in outputs if name and not point.isnan()}
