PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test
BIN = $(VENV)/bin

# Tests run side by side, so threads within each would only fight for the cores.
test outside: export OPENBLAS_NUM_THREADS = 1
test outside: export OMP_NUM_THREADS = 1

.PHONY: demo test lint outside wheel bench

demo: $(VENV)/.installed
	$(BIN)/riskboard demo --workspace demo-workspace $(ARGS)

test: $(VENV)/.installed-test
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || $(BIN)/playwright install --with-deps chromium
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

outside: $(VENV)/.installed-test
	$(BIN)/pytest -n auto --dist loadfile -m outside $(ARGS)

bench: $(VENV)/.installed-test
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m tests.benchmarks $(ARGS)

wheel: $(VENV)/.installed-test
	bash .ci/wheel $(BIN)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-test: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	@touch $@ $(VENV)/.installed
