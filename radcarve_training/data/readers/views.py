"""Telling frontal images from the rest, for sources that tie a report to a whole study."""

from functools import cache

import radcarve
from radcarve.imaging.preprocess import to_square
from radcarve.imaging.radiograph import Radiograph


@cache
def _starter() -> "radcarve.Model":
    return radcarve.load()


def require_frontal(radiograph: Radiograph) -> None:
    """By the starter's input check, as tags cannot be trusted. Raises ValueError with the reason to skip the image."""
    import torch  # Most corpora never need it, and it is slow to import.

    network = _starter().network
    square, _ = to_square(radiograph.pixels, radiograph.pixel_aspect, network.config.preprocess)
    (verdict,) = network.input_check(network.encoder(torch.from_numpy(square)[None].to(network.device)))
    # A true frontal may look mirrored, and those are the films that a model must be tested on.
    if verdict not in ("frontal", "mirrored"):
        raise ValueError(f"the input check takes it for {'no chest' if verdict == 'other' else f'a {verdict} image'}")
