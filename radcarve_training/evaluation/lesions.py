"""Where a sample's labels put its findings."""

from dataclasses import dataclass

import numpy as np

from radcarve_training.data.mesh import CodeSide, joint_side
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.bootstrap import Array
from radcarve_training.evaluation.localisation import size_of


@dataclass(frozen=True, eq=False)
class Lesion:
    """One finding of one image, with a side or boxes."""

    finding: str
    side: CodeSide | None
    boxes: Array
    """(boxes, 4), as fractions of the image."""
    complete: bool
    """The finding is known not to be on any other side."""

    def holds(self, point: Array) -> bool:
        """Whether x and y, as fractions, are inside one of the boxes."""
        return bool(((self.boxes[:, :2] <= point) & (point <= self.boxes[:, 2:])).all(axis=1).any())


def lesions_of(sample: Sample) -> list[Lesion]:
    """A side that the source states stands. Otherwise each box is on the side of the midline that its centre is on."""
    placed = {name: label for name, label in sample.findings.items() if label.present and (label.boxes or label.side)}
    size = size_of(sample) if any(label.boxes for label in placed.values()) else (1, 1)
    lesions = []
    for name, label in placed.items():
        boxes = np.reshape(label.boxes, (-1, 4)) / (size[::-1] * 2)
        # The patient's right is on the left of the image.
        side = label.side or joint_side("right" if x0 + x1 < 1 else "left" for x0, _, x1, _ in boxes)
        lesions.append(Lesion(name, side, boxes, label.complete or label.side is not None))
    return lesions
