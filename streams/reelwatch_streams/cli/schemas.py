"""schemas: the JSON Schemas of the events."""

import json
from pathlib import Path

import click

from reelwatch_streams.cli.output import print_json, writing


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def schemas(folder: Path | None) -> None:
    """Print the JSON Schema of each type of event, one a line, or write each to FOLDER/TYPE.json."""
    from reelwatch_streams.wire.schemas import schemas

    if folder is None:
        print_json(*schemas().values())
        return
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, schema in schemas().items():
            (folder / f"{name}.json").write_text(json.dumps(schema, indent=2) + "\n")
