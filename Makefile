# Every target sets up a private environment in $(VENV) first. Only Python and make are needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-lowest browser-test lint lab notebooks bench hard-cases mutants clean

demo: $(VENV)/.core
	$(BIN)/svmqp verify

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4

# The same tests, in an environment of their own where each ">=" of pyproject.toml is "==".
test-lowest:
	$(MAKE) $(VENV)-lowest/lowest.txt VENV=$(VENV)-lowest
	PIP_CONSTRAINT=$(VENV)-lowest/lowest.txt $(MAKE) test VENV=$(VENV)-lowest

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

# DATA=folder uses the files in that folder. ONLY=linear,rbf or ONLY=all picks the jobs.
# ROWS=50000 gives LIBSVM and intelex up to so many rows, which takes them many minutes.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data "$(DATA)") $(if $(ONLY),--only $(ONLY)) \
		$(if $(ROWS),--rows $(ROWS))

hard-cases: $(VENV)/.dev
	$(BIN)/python -m benchmarks.hard_cases

mutants: $(VENV)/.dev
	$(BIN)/python -m benchmarks.mutants

clean:
	rm -rf $(VENV) $(VENV)-lowest .*_cache .hypothesis dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/lowest.txt: pyproject.toml | $(BIN)/python
	grep -oE '"[][a-z,-]+>=[0-9.]+' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' | sort -u > $@

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
