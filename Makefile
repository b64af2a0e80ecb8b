# Each target sets up what it needs in .venv. Stamp files there make reruns quick.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench
.NOTPARALLEL:  # the targets install into one environment

demo: $(VENV)/base.stamp
	$(BIN)/python examples/demo.py

# On a busy machine, BLAS's own threads spin and can make a test many times slower.
test: $(VENV)/test.stamp
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest

lint: $(VENV)/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict fastsel

bench: $(VENV)/test.stamp
	$(BIN)/python -m bench

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

$(VENV)/test.stamp $(VENV)/lint.stamp: $(VENV)/%.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[$*]'
	touch $@ $(VENV)/base.stamp
