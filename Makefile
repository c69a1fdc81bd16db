PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint docs manual package-test lower-bounds-test clean

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev,dask,catboost,serve,xgboost]'
	touch $@

# The demo and the site each get an environment with only what they need.
.venv-demo/.ready .venv-docs/.ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '.$(EXTRAS)'
	touch $@

demo: .venv-demo/.ready
	.venv-demo/bin/python examples/demo.py

docs: EXTRAS := [docs]
docs: .venv-docs/.ready
	.venv-docs/bin/python tools/reference.py
	.venv-docs/bin/sphinx-build --quiet --fresh-env --fail-on-warning docs site
	@echo "The manual is in site/index.html."

manual: $(READY)
	$(BIN)/python tools/reference.py
	$(BIN)/python tools/manual.py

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
	rm -rf $(VENV) .venv-demo .venv-docs demo dist site
