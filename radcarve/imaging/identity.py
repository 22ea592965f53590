"""What makes two files the same image."""

import hashlib

import numpy as np

from radcarve.imaging.radiograph import Radiograph


def pixel_digest(radiograph: Radiograph) -> str:
    """A hash of the image as displayed, so the same under any lossless transfer syntax."""
    digest = hashlib.sha256(repr((radiograph.pixels.shape, radiograph.pixel_aspect)).encode())
    digest.update(np.ascontiguousarray(radiograph.pixels).data)
    return digest.hexdigest()
