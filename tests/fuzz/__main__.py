"""Fuzzes one parser under libFuzzer: `python -m tests.fuzz TARGET [SECONDS]`, after `pip install '.[fuzz]'`.

A target is a module in `targets/` with `seeds()`, some valid inputs, and `check(data)`, which raises on a fault.
"""

import importlib
import logging
import sys
import tempfile
from pathlib import Path

import atheris

MOST_MEGABYTES, MOST_SECONDS_EACH = 2048, 10

name, seconds = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 300
with atheris.instrument_imports(include=["reelwatch", "reelwatch_streams"]):
    target = importlib.import_module(f"tests.fuzz.targets.{name}")
logging.disable(logging.WARNING)
corpus = Path(tempfile.mkdtemp(prefix=f"reelwatch-fuzz-{name}-"))
for number, seed in enumerate(target.seeds()):
    (corpus / f"seed-{number}").write_bytes(seed)
limits = [f"-max_total_time={seconds}", f"-rss_limit_mb={MOST_MEGABYTES}", f"-timeout={MOST_SECONDS_EACH}"]
atheris.Setup([sys.argv[0], *limits, f"-artifact_prefix={corpus}/", str(corpus)], target.check)
atheris.Fuzz()
