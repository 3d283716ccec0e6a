PYTHON ?= python3
# The labelled data that `make bench` and `make starter` read.
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: install demo test lint format bench starter

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[broker,dev]'
	touch $@

demo: install
	$(BIN)/moodwire demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# `make bench ONLY="posts worker"` runs just those suites.
bench: install
	DATA=$(DATA) $(BIN)/python -m benchmarks $(ONLY)

starter: install
	$(BIN)/python -m recipes.posts $(DATA)
	$(BIN)/python -m recipes.qa $(DATA)
