PYTHON ?= python3
# The labelled data that the measurements and `make starter` read.
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: install demo test lint format bench papers timings chaos soak scaling image-check monitoring starter

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[broker,dev]'
	touch $@

demo: install
	$(BIN)/moodwire demo

# Many tests wait for Kafka, so more of them run at once than two cores would suggest.
test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# `make bench ONLY="posts worker.starter"` runs just those suites, or parts of them.
bench: install
	DATA=$(DATA) $(BIN)/python -m benchmarks $(ONLY)

papers: install
	DATA=$(DATA) $(BIN)/python -m benchmarks.papers

# `make timings ONLY=library` prints that part, and leaves the page as it is.
timings: install
	DATA=$(DATA) $(BIN)/python -m benchmarks.timings $(ONLY)

# These three take about 30, 30 and 5 minutes. `make chaos OPTIONS=--help` says how to change that.
chaos soak scaling: install
	$(BIN)/python -m benchmarks.$@ $(OPTIONS)

# Runs the Docker image's install steps and entry point, with no Docker engine.
image-check: install
	$(BIN)/python -m benchmarks.image

# Rewrites the dashboards, and the rules as Kubernetes takes them.
monitoring: install
	$(BIN)/python -m monitoring

# The encoder takes about an hour, and goes on from build/encoder.pt if it is stopped. Delete that to start anew.
starter: install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[recipes]'
	$(BIN)/python -m recipes.encoder $(DATA) build/encoder.pt
	$(BIN)/python -m recipes.posts $(DATA)
	$(BIN)/python -m recipes.qa_fast $(DATA)
	$(BIN)/python -m recipes.qa $(DATA)
