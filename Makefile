PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
# Apart, because libraries import development tools when they find them, which would cost memory.
BENCH := build/bench
DOCS := build/docs-venv
RAY_VENV ?= build/ray

PYTEST := $(BIN)/pytest
# Tests mostly wait for other processes, so three files at a time suit even two cores.
# tests/support/selection.py puts the longest first, and xdist must keep that order.
IN_PARALLEL := --numprocesses 3 --dist loadfile --no-loadscope-reorder
# Real clients and operators dial cloud services and cluster DNS names, so they get no route out.
# The sandbox's programs have to be fetched before that.
OFFLINE := unshare --map-root-user --net \
	sh -c 'PATH=$$PATH:/usr/sbin ip link set lo up && exec "$$@"' -
FETCH := $(BIN)/python -c 'from trimtab.sandbox import programs as p; p.find_programs()'
FETCH_FOR_PODS := $(BIN)/python -c 'from trimtab.sandbox import programs as p; p.find_pod_programs()'

# Every day
.PHONY: dev lint format test-unit test test-all coverage docs

dev: $(INSTALLED)  ## Run a control plane and every role, and complete a demo JobSet
	$(BIN)/trimtab dev $(ARGS)

lint: $(INSTALLED)  ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)  ## Fix what ruff can fix
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

test-unit: $(INSTALLED)  ## Run every test that needs no server
	$(PYTEST) --numprocesses auto --maxprocesses 4 --dist worksteal -m "not server" $(ARGS)

test: $(INSTALLED)  ## Run the tests that every change must pass
	$(PYTEST) $(IN_PARALLEL) -m "not slow" $(ARGS)

test-all: $(INSTALLED)  ## Run every test that needs no Docker and no outside program
	$(PYTEST) $(IN_PARALLEL) -m "not external" $(ARGS)

coverage: $(INSTALLED)  ## Report the lines and branches that `make test` reaches, in every process
	rm -rf build/coverage
	$(BIN)/coverage run -m pytest $(IN_PARALLEL) -m "not slow" $(ARGS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report
	$(BIN)/coverage html

docs: $(DOCS)/installed  ## Build the docs site into build/site. A broken link fails it
	$(DOCS)/bin/python -m docsite . build/site

# Parts of test-all
.PHONY: test-authoring test-codeflare test-deploy test-eno test-install test-pods test-ray
.PHONY: test-takeover chaos

test-authoring: $(INSTALLED)  ## Test `trimtab new`, reloading, the examples and the fault checks
	$(PYTEST) tests/sdk tests/authoring $(ARGS)

test-codeflare: $(INSTALLED)  ## Test CodeFlare under both sets of CRDs
	$(PYTEST) tests/codeflare -m "not chaos" $(ARGS)

test-deploy: $(INSTALLED)  ## Test the manifests, with a rolling restart and every option
	$(PYTEST) tests/deploy $(ARGS)

test-eno: $(INSTALLED)  ## Test Eno under both sets of CRDs, in an empty root, and in `trimtab dev`
	$(PYTEST) tests/eno tests/engine/test_declared_extras.py -m "not chaos" $(ARGS)

test-install: $(INSTALLED)  ## Install from a wheel and from a git URL, and run the demo from each
	$(PYTEST) -m slow tests/test_install.py $(ARGS)

test-pods: $(INSTALLED)  ## Run pods as processes, and end `trimtab dev` with each signal
	$(PYTEST) tests/pods $(ARGS)

test-ray: $(INSTALLED)  ## Test Ray's scenarios and samples under both sets of CRDs
	$(PYTEST) --numprocesses 2 --dist loadfile tests/ray -m "not chaos" $(ARGS)

test-takeover: $(INSTALLED)  ## Test plans, Leases, upgrades and uninstalling
	$(PYTEST) tests/plan tests/takeover tests/together $(ARGS)

# GOGC lets the control planes spend memory to save CPU.
CHAOS_JOBS ?= 3
chaos: $(INSTALLED)  ## Inject CHAOS_FAULTS=N faults for each of CHAOS_SEEDS=1,2, CHAOS_JOBS at once
	GOGC=400 $(PYTEST) --numprocesses $(CHAOS_JOBS) --dist worksteal -m chaos -rP \
		tests/*/test_chaos.py $(ARGS)

# Tests that need Docker or an outside program
.PHONY: test-browser test-compose test-compose-isolated test-monitoring test-codeflare-sdk
.PHONY: test-flyte test-helm test-real-ray test-upstream test-versions

test-browser: $(INSTALLED) docs  ## Look at Flower and the docs site in the Chromium on PATH, or in CHROMIUM
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[browser]'
	$(PYTEST) -m slow tests/test_flower_browser.py tests/test_site_browser.py $(ARGS)

test-compose: $(INSTALLED)  ## Test the image and the compose files on your Docker engine
	$(PYTEST) -m slow tests/compose $(ARGS)

test-compose-isolated: $(INSTALLED)  ## The same on an engine of its own, with stand-in base images
	VENV=$(VENV) tests/compose/isolated.sh $(MAKE) test-compose

test-helm: $(INSTALLED)  ## Test the chart with real Helm
	$(PYTEST) tests/helm $(ARGS)

test-versions: $(INSTALLED)  ## Run the demo on the oldest and newest Python, Kubernetes and Redis
	$(PYTEST) -m slow tests/versions $(ARGS)

test-monitoring: $(INSTALLED)  ## Check the alerts and the dashboard in the Prometheus on PATH
	$(PYTEST) -m slow tests/operations/test_prometheus.py $(ARGS)

test-codeflare-sdk: $(INSTALLED) build/codeflare-sdk/installed  ## Test CodeFlare with its real SDK
	$(FETCH)
	$(OFFLINE) $(PYTEST) tests/codeflare/test_sdk.py $(ARGS)

test-flyte: $(INSTALLED) build/flyte-sdk/installed  ## With the real SDK, and the emulators on PATH
	$(FETCH)
	$(FETCH_FOR_PODS)
	$(OFFLINE) $(PYTEST) tests/flyte -m "not chaos" $(ARGS)

test-real-ray: $(INSTALLED) $(RAY_VENV)/installed  ## Run clusters, jobs and services on real Ray
	$(FETCH)
	RAY_VENV=$(RAY_VENV) $(OFFLINE) $(PYTEST) tests/ray/test_real.py $(ARGS)

# docs/tested.md lists the variables. Tests whose program is not named are skipped.
test-upstream: $(INSTALLED) $(if $(FLYTE),build/flyte-ray/installed)  ## Run upstream's own programs
	$(FETCH)
	$(FETCH_FOR_PODS)
	$(OFFLINE) $(PYTEST) tests/upstream $(ARGS)

# Benchmarks and generated files
.PHONY: bench soak chart kinds constraints

bench: $(BENCH)/installed  ## Measure speed and memory. ARGS="--shrink 10 jobset" is one, small
	if command -v go >/dev/null; then go -C benchmarks/peers/go build -o $(CURDIR)/build/widgets-go; fi
	$(subst $(BIN)/,$(BENCH)/bin/,$(FETCH))
	$(OFFLINE) $(BENCH)/bin/python -m benchmarks $(ARGS)

soak: $(BENCH)/installed  ## Churn for 30 minutes, and check that memory and Redis stay flat
	$(BENCH)/bin/python -m benchmarks.soak $(ARGS)

chart: $(INSTALLED)  ## Write the Helm chart of our five controllers
	$(BIN)/trimtab manifests --controllers codeflare,eno,flyte,jobset,ray \
		--config deploy/helm-settings.yaml --helm deploy/helm

kinds: $(INSTALLED)  ## Write the built-in kinds' schemas and types from the sandbox's API server
	$(BIN)/python -m codegen

constraints:  ## Pin the newest version of every dependency
	rm -rf $(VENV)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[all,dev,bench,browser,docs]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

# Virtual environments

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Trimtab needs Python 3.11 or newer; try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable '.[all,dev]'
	@touch $@

$(BENCH)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --constraint constraints.txt --editable '.[all,bench]'
	@touch $@

$(DOCS)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(DOCS)
	$(DOCS)/bin/pip install --constraint constraints.txt --editable '.[docs]'
	@touch $@

$(RAY_VENV)/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install 'ray[default,serve]==2.61.0'
	@touch $@

build/flyte-sdk/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install 'flyte[connector]==2.12.1'
	@touch $@

build/flyte-ray/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install flyte==2.12.1 flyteplugins-ray==2.12.1 'ray[default]==2.61.0'
	@touch $@

# This SDK cannot be imported on Python 3.11, so it gets conda-forge's 3.10.
build/codeflare-sdk/installed: | $(INSTALLED)
	"$$($(BIN)/python -c 'from trimtab.sandbox import programs as p; print(p._fetched("python", ["python=3.10"]))')/python" -m venv $(@D)
	$(@D)/bin/pip install codeflare-sdk==0.14.1
	@touch $@
