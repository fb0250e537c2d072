"""Learning codebooks from sample pictures."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from reelwatch.fingerprint import frame
from reelwatch.fingerprint.features import find_features
from reelwatch.index.codebook import Codebooks
from reelwatch.index.quantizer import PARTS, Quantizer, nearest_columns
from reelwatch.model.errors import VideoError
from reelwatch.video.borders import is_blank
from reelwatch.video.picture import WHOLE, Floats, Picture, Warp

FRAME_WORDS, FEATURE_WORDS = 1024, 2048
DIMENSIONS = 4 * PARTS
MIN_PICTURES = 20

_ROUNDS = 16


def train_codebooks(
    pictures: list[Picture], *, views: int = 6000, seed: int = 0, progress: Callable[[float], None] | None = None
) -> Codebooks:
    """Learn from random crops of the pictures, which show far more layouts than the pictures themselves."""
    pictures = [picture for picture in pictures if not is_blank(Warp(np.eye(3), (96, 64))(picture.luma))]
    if len(pictures) < MIN_PICTURES:
        raise VideoError(f"training needs at least {MIN_PICTURES} pictures that are not blank; found {len(pictures)}")
    rng = np.random.default_rng(seed)
    layouts, points = [], []
    for number in range(views):
        picture = pictures[number * len(pictures) // views]
        for view in _random_views(rng, picture.aspect, 8):
            layout = frame.describe(frame.thumbnail(picture.luma, view))
            layouts += [layout, frame.mirrored(layout), -layout]
        crop = replace(picture, luma=Warp(view, (200, round(200 / picture.aspect)))(picture.luma))
        features = find_features(crop, WHOLE, 60)
        points.append((features.mirrored() if number % 2 else features).descriptors)
        if progress:
            progress(0.7 * (number + 1) / views)
    trained = Codebooks(
        train_quantizer(np.array(layouts), FRAME_WORDS, 1, rng),
        train_quantizer(np.concatenate(points), FEATURE_WORDS, 2, rng),
    )
    return Codebooks.from_bytes(trained.to_bytes())  # rounded as they will be stored


def _random_views(rng: np.random.Generator, aspect: float, count: int) -> Iterator[Floats]:
    square = np.diag([aspect, 1.0, 1.0])
    for _ in range(count):
        scale = rng.uniform(0.3, 1.0)
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5), scale), [0, 0, 1]])
        view = np.linalg.inv(square) @ turn @ square
        view[:2, 2] += 0.5 + rng.uniform(-0.5, 0.5, 2) * (1 - scale) - view[:2, :2] @ (0.5, 0.5)
        yield view


def train_quantizer(
    descriptors: Floats, size: int, power: int, rng: np.random.Generator, dimensions: int = DIMENSIONS
) -> Quantizer:
    if len(descriptors) < 4 * size:
        raise VideoError("the pictures have too little detail to train on")
    mean = descriptors.mean(axis=0)
    axes = np.linalg.eigh(np.cov(descriptors, rowvar=False))[1][:, ::-1][:, :dimensions]
    first = np.isin(np.arange(dimensions) % 4, (0, 3))  # dealt out so that the halves vary about equally
    basis = np.ascontiguousarray(np.hstack([axes[:, first], axes[:, ~first]]), np.float32)
    vectors = ((descriptors - mean) @ basis).astype(np.float32)
    words, centres = zip(*(_k_means(half, size, power, rng) for half in np.hsplit(vectors, 2)), strict=True)
    centre = np.hstack(centres)
    rests = _parts(vectors - centre)
    residuals, chosen = zip(*(_k_means(rest, 256, 2, rng) for rest in rests), strict=True)
    bias = sum(((2 * c + r) * r).sum(axis=1) for c, r in zip(_parts(centre), chosen, strict=True))
    least, most = np.quantile(bias, [0.0001, 0.9999])
    biases = np.linspace(least, most, 256, dtype=np.float32)
    return Quantizer(mean.astype(np.float32), basis, np.stack(words), np.stack(residuals), biases, power)


def _parts(vectors: Floats) -> Iterable[Floats]:
    return (vectors[:, part::PARTS] for part in range(PARTS))


def _k_means(vectors: Floats, size: int, power: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return the centres as columns, and each vector's nearest centre."""
    vectors = np.ascontiguousarray(vectors)
    sample = vectors[rng.permutation(len(vectors))[: 200 * size]]
    centres = np.ascontiguousarray(sample[:size].T)
    for _ in range(_ROUNDS):
        nearest = nearest_columns(sample, centres, power)
        counts = np.bincount(nearest, minlength=size)
        sums = np.array([np.bincount(nearest, column, size) for column in sample.T])
        fresh = sample[rng.integers(len(sample), size=size)].T
        centres = np.ascontiguousarray(np.where(counts > 0, sums / np.maximum(counts, 1), fresh), np.float32)
    return centres, centres.T[nearest_columns(vectors, centres, power)]
