# Needs only make and Python 3.11 or later. Everything else is installed into .venv.

PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin

.PHONY: help demo test lint broker codebook

help:
	@echo "make demo              watch a small generated broadcast"
	@echo "make test              run the tests (ARGS=... goes to pytest)"
	@echo "make lint              check style and types"
	@echo "make broker PORT=9092  run Apache Kafka on loopback until interrupted"
	@echo "make codebook          train the default codebook again"

demo: .venv/installed
	$(BIN)/reelwatch demo

test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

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
