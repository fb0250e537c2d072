"""train: a codebook from the user's own video."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reelwatch.model.errors import CatalogError, VideoError
from reelwatch_streams.cli import options
from reelwatch_streams.cli.output import check_writable, print_json, progress_bar, say, writing
from reelwatch_streams.support.text import plural

if TYPE_CHECKING:
    from reelwatch.index.codebook import Codebooks

log = logging.getLogger(__name__)

_MAX_CODEBOOK_BYTES = 2**20
"""Far more than one has. A video that is given by mistake is not read whole."""
_SAMPLING = 0.3
"""The share of the progress bar that reading the videos gets."""


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@options.out("The codebook to write.", required=True)
@options.option(
    "--crops", type=click.IntRange(300, 20_000), default=6000, metavar="N", help="Random crops to learn from."
)
@options.as_json
def train(paths: tuple[Path, ...], out: Path, crops: int, as_json: bool) -> None:
    """Learn a codebook from videos, or folders of them. `add --codebook` starts a new catalog with it."""
    from reelwatch.index.training import train_codebooks
    from reelwatch.ingest import find_videos
    from reelwatch.video.sampling import sample_pictures

    files, errors = find_videos(paths), []
    check_writable(out, files)

    def report(error: VideoError) -> None:
        log.error("%s", error)
        errors.append(error)

    with progress_bar("Training", 1) as progress:
        pictures = sample_pictures(files, report, lambda share: progress(_SAMPLING * share))
        codebooks = train_codebooks(
            pictures, views=crops, progress=lambda share: progress(_SAMPLING + (1 - _SAMPLING) * share)
        )
    with writing(out):
        out.write_bytes(codebooks.to_bytes())
    if as_json:
        print_json({"codebook": str(out.absolute()), "digest": codebooks.digest, "pictures": len(pictures)})
    else:
        say(f"trained on {plural(len(pictures), 'picture')}; codebook: {out.absolute()}")
    if errors:
        sys.exit(1)


def read_codebooks(path: Path) -> "Codebooks":
    from reelwatch.index.codebook import Codebooks

    try:
        with path.open("rb") as file:
            return Codebooks.from_bytes(file.read(_MAX_CODEBOOK_BYTES))
    except OSError as error:
        raise CatalogError(f"{path}: {error.strerror}") from error
    except CatalogError as error:
        raise CatalogError(f"{path}: {error}") from error
