# Each target makes its own environment in .venv. It needs only Python 3.11 or later.

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do \
	$$p -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
LAYERS := cli views experiments storage audit models solvers core

.PHONY: demo test test-slow check lowest results docs clean

demo: .venv/installed ## One shot with euler, rk45 and event, side by side.
	$(BIN)/stickslip compare three-cushion

test: .venv/installed-dev ## The tests, the manual's examples among them.
	$(BIN)/pytest -n 2 -q -rs -m "not slow"

test-slow: .venv/installed-dev ## The tests that take long: the browser, notebooks, tutorials, large models.
	$(BIN)/pytest -n 2 -q -rs -m slow

# mypy cannot follow the editable install, so it reads the package through a link.
check: .venv/installed-dev ## Style, types, and that imports point down.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/types && ln -sfn ../.. .venv/types/stickslip
	cd .venv/types && ../bin/mypy --config-file stickslip/pyproject.toml \
		-m stickslip $(LAYERS:%=-p stickslip.%)
	cd .venv/types && ../bin/lint-imports --config stickslip/pyproject.toml

lowest: $(BIN)/pip ## The tests on the oldest versions that pyproject.toml allows.
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct \
		-e ".[cluster]"
	$(BIN)/uv pip install --quiet --python .venv-lowest hypothesis netCDF4 pytest pytest-xdist
	rm -f solvers/runtime/*.code  # so that the oldest numba compiles the kernel
	.venv-lowest/bin/pytest -n 2 -q -rs

results: .venv/installed-dev ## The gallery in results/.
	$(BIN)/python docs/gallery.py
	$(BIN)/python docs/friction_pictures.py
	$(BIN)/python docs/quakes.py

docs: .venv/installed-docs ## The manual, the notebooks and the API, as a site in build/site.
	$(BIN)/python -m sphinx -q -E -W -c docs/site -d build/doctrees . build/site
	@echo "Open build/site/index.html"

clean: ## Remove the environment and build products; results stay.
	rm -rf .venv .venv-lowest build dist *.egg-info solvers/runtime/*.code

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later was not found; install it, or give PYTHON=path."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; this takes a minute or two, once."
	$(INSTALL) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv with the test tools; this takes a minute or two, once."
	$(INSTALL) -e ".[dev]"
	@touch .venv/installed $@

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e ".[docs]"
	@touch .venv/installed $@
