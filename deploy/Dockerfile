# From the repository's root: docker build -f deploy/Dockerfile -t reelwatch .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY core core
COPY streams streams
RUN python -m venv /opt/reelwatch && /opt/reelwatch/bin/pip install --no-cache-dir .

FROM python:3.11-slim
# FFmpeg relays SRT sources, which PyAV cannot read.
RUN apt-get update && apt-get install --yes --no-install-recommends ffmpeg && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home reelwatch && install -d -o reelwatch -g reelwatch /data
COPY --from=build /opt/reelwatch /opt/reelwatch
# The install is read-only, so compiled kernels and publish's bookmarks are kept on the volume, and outlive the container.
ENV PATH=/opt/reelwatch/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/data/kernels \
    XDG_STATE_HOME=/data/state \
    REELWATCH_DATA=/data/catalog \
    REELWATCH_METRICS_HOST=0.0.0.0 \
    REELWATCH_METRICS_PORT=9464
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['REELWATCH_METRICS_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["reelwatch"]
CMD ["worker"]
