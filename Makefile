# Needs only make and Python 3.11 or later, and micromamba for test-all. The rest is installed into .venv.

PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin
PROGRAMS := $(CURDIR)/.venv/tools
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: help demo quick test test-all lint broker codebook

help:
	@echo "make demo              watch a small generated broadcast"
	@echo "make quick             run the tests that need no server"
	@echo "make test              run the tests that need only Python (ARGS=... goes to pytest)"
	@echo "make test-all          install MediaMTX, FFmpeg, kcat, Prometheus and Compose, and run every test"
	@echo "make lint              check style, types and layers"
	@echo "make broker PORT=9092  run Apache Kafka on loopback until interrupted"
	@echo "make codebook          train the default codebook again"

demo: .venv/installed
	$(BIN)/reelwatch demo

quick: .venv/installed-dev
	$(PYTEST) -m "not (tools or server or slow)" $(ARGS)

test: .venv/installed-dev
	$(PYTEST) -m "not tools" $(ARGS)

test-all: .venv/installed-dev
	tools/programs.sh "$(PROGRAMS)"
	PATH="$(PROGRAMS)/bin:$$PATH" $(PYTEST) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

broker: .venv/installed-dev
	exec $(BIN)/python -m tools.broker --port $(PORT)

codebook: .venv/installed-dev
	$(BIN)/python -m tools.default_codebook

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
