"""Errors that bad input causes. Each message is one line that names the cause."""


class ReelwatchError(Exception):
    """Something that the user can put right."""


class VideoError(ReelwatchError):
    """A file, source or segment holds no video that can be used."""


class CatalogError(ReelwatchError):
    """A catalog cannot be opened, or refuses a change."""


class ImageError(ReelwatchError):
    """An image, or a region of one, cannot be searched for or written."""


class MissingBlockError(CatalogError):
    """A reference came without all of its blocks."""


class FormatError(CatalogError):
    """Something stored has a version of its format that this reelwatch does not read."""
