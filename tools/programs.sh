#!/bin/sh
# Installs, under the prefix given, the programs that `make test-all` needs and that are not on PATH already.
set -eu
prefix=$1
PATH=$prefix/bin:$PATH

missing=
for pair in mediamtx:mediamtx prometheus:prometheus docker-compose:docker-compose; do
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

# conda-forge has no kcat, promtool or Chromium, and its FFmpeg has no SRT.
need_apt() {
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "error: put $1 on PATH; it is in the package $2 of Debian and Homebrew" >&2
        exit 1
    fi
    apt-get update --quiet=2
}
if ! ffmpeg -protocols 2>/dev/null | grep -qw srt; then
    need_apt "an ffmpeg with SRT" ffmpeg
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends ffmpeg
fi
if ! command -v kcat >/dev/null; then
    need_apt kcat kcat
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends kcat
fi
if ! command -v chromium >/dev/null; then
    need_apt chromium chromium
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends chromium fonts-dejavu-core
fi
if ! command -v promtool >/dev/null; then
    need_apt promtool prometheus
    # Unpacked, because installing the package would also start a server. From Debian 13 it has a package of its own.
    if apt-cache show promtool 2>/dev/null | grep -q '^Version'; then package=promtool; else package=prometheus; fi
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    (cd "$scratch" && apt-get download --quiet=2 "$package" && dpkg-deb --extract ./*.deb files)
    install -D "$scratch/files/usr/bin/promtool" "$prefix/bin/promtool"
fi
