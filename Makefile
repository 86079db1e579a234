PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test
BIN = $(VENV)/bin
# One more process than cores, as a test often waits for a browser, a disk or a shared workspace.
PROCESSES ?= $(shell $(PYTHON) -c "import os; print(os.cpu_count() + 1)")
PYTEST = $(BIN)/pytest -n $(PROCESSES) --dist loadfile --no-loadscope-reorder

# Tests run side by side, so threads within each would only fight for the cores.
test outside: export OPENBLAS_NUM_THREADS = 1
test outside: export OMP_NUM_THREADS = 1
# Many images set this. Each server and command that a test starts would then compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint outside wheel bench

demo: $(VENV)/.installed
	$(BIN)/riskboard demo --workspace demo-workspace $(ARGS)

test: $(VENV)/.installed-test
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || $(BIN)/playwright install --with-deps chromium
	$(PYTEST) $(ARGS)

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

outside: $(VENV)/.installed-test
	$(PYTEST) -m outside $(ARGS)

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

# uv takes a fraction of pip's time, and `make wheel` reuses its downloads.
$(VENV)/.installed-test: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[$(EXTRAS)]'
	@touch $@ $(VENV)/.installed
