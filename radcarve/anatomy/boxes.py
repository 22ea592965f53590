"""The areas of boxes."""

from radcarve.anatomy.regions import Box


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def common_area(first: Box, second: Box) -> float:
    """The area that two boxes share."""
    return area(
        (max(first[0], second[0]), max(first[1], second[1]), min(first[2], second[2]), min(first[3], second[3]))
    )
