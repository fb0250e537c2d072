"""The frame descriptor: the coarse layout of light and dark in a view of a picture."""

import cv2
import numpy as np

from reelwatch.video.picture import Floats, Gray, Warp

SIDE = 24
_ORDER = 7
_V, _U = np.array([(v, u) for v in range(_ORDER + 1) for u in range(_ORDER + 1 - v) if u + v]).T
DIMENSIONS = len(_U)
_WEIGHTS = (np.hypot(_U, _V) ** 0.6).astype(np.float32)
"""Pictures have most of their energy in the lowest terms. Evening that out in part makes each term count."""

MIRROR = np.array([[-1.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])
TRANSPOSE = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
_MIRROR_SIGNS = ((-1.0) ** _U).astype(np.float32)
_TRANSPOSED = np.array([np.flatnonzero((u == _V) & (v == _U))[0] for v, u in zip(_V, _U, strict=True)])


def thumbnail(luma: Gray, view: Floats) -> Gray:
    """The part of the picture that `view` takes the unit square to."""
    return Warp(view, (SIDE, SIDE))(luma)


def describe(small: Gray) -> Floats:
    """A unit vector of a thumbnail's low DCT terms, their sizes flattened so that an overlay cannot dominate."""
    terms = cv2.dct(small.astype(np.float32))[_V, _U] * _WEIGHTS
    terms = np.sign(terms) * np.abs(terms) ** 0.7
    return np.asarray(terms / (np.sqrt(terms @ terms) + 1e-6), np.float32)


def mirrored(descriptor: Floats) -> Floats:
    """The descriptor of the view `view @ MIRROR`."""
    return np.asarray(descriptor * _MIRROR_SIGNS)


def transposed(descriptor: Floats) -> Floats:
    """The descriptor of the view `view @ TRANSPOSE`."""
    return descriptor[..., _TRANSPOSED]
