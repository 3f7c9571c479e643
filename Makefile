PYTHON ?= python3
BIN := .venv/bin

# The tests start the command hundreds of times, which is slow without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/grader demo $(ARGS)

test: lint .venv/tested-libraries
	$(BIN)/pytest -n 2 --dist loadgroup -q -rs

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/tested-libraries
	$(BIN)/python -m benchmarks $(ARGS)

# Only the tests need these. By pip, which honours a machine's own choice of PyTorch build.
.venv/tested-libraries: .venv/installed
	$(BIN)/python -m pip install --quiet torch==2.13.0 numba
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--editable ".[tensorflow,cluster,review,charts,dev]"
	touch $@
