PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

.PHONY: dev test test-install lint format constraints

dev: $(INSTALLED)  ## Run a control plane and every role, and complete a demo JobSet
	$(BIN)/trimtab dev $(ARGS)

# Tests mostly wait for other processes, so three files at a time suit even two cores.
test: $(INSTALLED)  ## Run the tests
	$(BIN)/pytest --numprocesses 3 --dist loadfile -m "not slow" $(ARGS)

test-install: $(INSTALLED)  ## Install from a wheel and from a git URL, and run the demo from each
	$(BIN)/pytest -m slow tests/test_install.py $(ARGS)

lint: $(INSTALLED)  ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

constraints:  ## Pin the newest version of every dependency
	rm -rf $(VENV)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[all,dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Trimtab needs Python 3.11 or newer; try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable '.[all,dev]'
	@touch $@
