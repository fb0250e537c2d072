#!/bin/sh
# Installs, under the prefix given, the programs that `make test-all` needs and that are not on PATH already.
set -eu
prefix=$1
PATH=$prefix/bin:$PATH

missing=
for pair in mediamtx:mediamtx ffmpeg:ffmpeg prometheus:prometheus promtool:prometheus docker-compose:docker-compose; do
    command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
if [ -n "$missing" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "error: install micromamba, or put these packages' programs on PATH yourself:$missing" >&2
        exit 1
    fi
    if [ -d "$prefix/conda-meta" ]; then verb=install; else verb=create; fi
    # shellcheck disable=SC2086
    micromamba "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $missing
fi

# conda-forge has no kcat.
if ! command -v kcat >/dev/null; then
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "error: install kcat, as with 'sudo apt-get install kcat' or 'brew install kcat'" >&2
        exit 1
    fi
    apt-get update --quiet=2
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends kcat
fi
