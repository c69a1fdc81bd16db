PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint package-test lower-bounds-test clean

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev,dask,catboost,xgboost]'
	touch $@

demo: $(READY)
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/python -m pytest --quiet --numprocesses auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

package-test:
	$(PYTHON) tools/check_install.py wheel sdist git

lower-bounds-test:
	$(PYTHON) tools/check_install.py lower-bounds

clean:
	rm -rf $(VENV) dist
