PYTHON ?= python3
BIN := .venv/bin
# Tests and benchmarks start hundreds of processes, which would each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo figures install test

demo: install
	$(BIN)/wardwatch demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile

figures: .venv/installed-dev
	$(BIN)/python benchmarks/figures.py ../shared/data

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[console]'
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@ .venv/installed
