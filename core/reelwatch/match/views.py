"""The parts of a look that may hold a whole reference picture, each as a transform from the unit square."""

from reelwatch.video.picture import Box, Floats, Picture, box_transform


def find_views(picture: Picture, boxes: list[Box]) -> list[Floats]:
    """The likeliest comes first."""
    return [box_transform(box) for box in reversed(boxes)]
