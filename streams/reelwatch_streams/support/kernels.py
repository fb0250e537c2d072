"""Numba refuses to import a kernel that it has nowhere to keep, in words that name no remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from reelwatch.model.errors import ReelwatchError


@contextmanager
def cache_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "no locator available" not in str(error):
            raise
        raise ReelwatchError(
            "there is nowhere to keep compiled kernels, as the install and the user's cache folder are read-only; "
            "set NUMBA_CACHE_DIR to a folder that can be written"
        ) from error
