PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# One more than the cores, since many tests spend their time waiting.
PARALLEL := -n $(shell expr `getconf _NPROCESSORS_ONLN` + 1) --dist worksteal
PEERS := .tools/peers

.PHONY: benchmark demo test test-slow test-fleet test-live lint pins

demo: $(READY)
	$(BIN)/graphlemon demo

test: lint
	$(BIN)/pytest -q $(PARALLEL) -m "not slow and not fleet"

test-slow: $(READY)
	$(BIN)/pytest -q $(PARALLEL) -m slow

test-fleet: $(READY)
	.ci/tools temporalio-cli
	$(BIN)/pytest -q $(PARALLEL) -m fleet

# Uses your own login and a real model, for up to $3.
test-live: $(READY)
	GRAPHLEMON_TEST_LIVE=1 $(BIN)/pytest -q tests/live

# For example: make benchmark ARGS="chain fan-out"
benchmark: $(READY) $(PEERS)/.ready
	$(BIN)/python benchmarks/engine.py $(ARGS)

$(PEERS)/.ready: benchmarks/constraints.txt
	$(PYTHON) -m venv --clear $(PEERS)
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check 'pip>=25.1'
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check -c $< --group benchmark
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

# Moves every development version to its newest release.
pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
