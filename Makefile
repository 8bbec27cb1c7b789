# Every target sets up a private environment in $(VENV) first. Only Python and make are needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test browser-test lint lab notebooks bench hard-cases clean

demo: $(VENV)/.core
	$(BIN)/svmqp verify

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4

# Needs Chromium or Chrome on the PATH, or in BROWSER_PATH.
browser-test: $(VENV)/.browser
	$(BIN)/python -m pytest -q tests/browser

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab: $(VENV)/.lab
	$(BIN)/jupyter lab notebooks

notebooks: $(VENV)/.dev
	$(BIN)/python notebooks/refresh.py

# DATA=folder uses the files in that folder. ONLY=linear,rbf runs some of the jobs.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data "$(DATA)") $(if $(ONLY),--only $(ONLY))

hard-cases: $(VENV)/.dev
	$(BIN)/python -m benchmarks.hard_cases

clean:
	rm -rf $(VENV) .*_cache .hypothesis dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
