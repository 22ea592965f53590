"""The one mapping between source pixels and the model's square."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Frame:
    """A letterbox: a window of the image at its true shape, as large as fits, centred in a square."""

    rows: int
    columns: int
    size: int
    height: int
    width: int
    origin: tuple[int, int] = (0, 0)
    """The window's first column and row in the source. `rows` and `columns` are the window's."""

    @classmethod
    def fit(
        cls, rows: int, columns: int, size: int, pixel_aspect: float = 1.0, origin: tuple[int, int] = (0, 0)
    ) -> "Frame":
        scale = size / max(rows * pixel_aspect, columns)
        height, width = max(1, round(rows * pixel_aspect * scale)), max(1, round(columns * scale))
        return cls(rows, columns, size, height, width, origin)

    @property
    def top(self) -> int:
        return (self.size - self.height) // 2

    @property
    def left(self) -> int:
        return (self.size - self.width) // 2

    def to_model(self, boxes: ArrayLike) -> NDArray[np.float64]:
        """(..., 4) boxes in source pixels, to the model's."""
        return (np.asarray(boxes, dtype=np.float64) - self.origin * 2) * self._scale + self._offset

    def to_source(self, boxes: ArrayLike) -> NDArray[np.float64]:
        """(..., 4) boxes in the model's pixels, to the source's, clipped to the window."""
        source = (np.asarray(boxes, dtype=np.float64) - self._offset) / self._scale
        return np.clip(source, 0, [self.columns, self.rows] * 2) + self.origin * 2

    @property
    def _scale(self) -> NDArray[np.float64]:
        return np.array([self.width / self.columns, self.height / self.rows] * 2)

    @property
    def _offset(self) -> NDArray[np.float64]:
        return np.array([self.left, self.top] * 2, dtype=np.float64)
