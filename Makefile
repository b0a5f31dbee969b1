PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
# Apart, because libraries import development tools when they find them, which would cost memory.
BENCH := build/bench
RAY_VENV ?= build/ray

.PHONY: dev test test-codeflare test-eno test-flyte test-pods test-install test-deploy test-compose
.PHONY: test-ray test-real-ray
.PHONY: test-compose-isolated test-browser test-monitoring chaos bench soak lint format kinds constraints

dev: $(INSTALLED)  ## Run a control plane and every role, and complete a demo JobSet
	$(BIN)/trimtab dev $(ARGS)

# Tests mostly wait for other processes, so three files at a time suit even two cores.
# They go in order of name: xdist would leave the files with few tests, which are long, to the end.
test: $(INSTALLED)  ## Run the tests
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m "not slow" $(ARGS)

test-deploy: $(INSTALLED)  ## Test the manifests, with a rolling restart and every option
	$(BIN)/pytest tests/deploy $(ARGS)

test-install: $(INSTALLED)  ## Install from a wheel and from a git URL, and run the demo from each
	$(BIN)/pytest -m slow tests/test_install.py $(ARGS)

test-compose: $(INSTALLED)  ## Test the image and the compose files on your Docker engine
	$(BIN)/pytest -m slow tests/compose $(ARGS)

test-compose-isolated: $(INSTALLED)  ## The same on an engine of its own, with stand-in base images
	VENV=$(VENV) tests/compose/isolated.sh $(MAKE) test-compose

test-browser: $(INSTALLED)  ## Look at Flower in the Chromium on PATH, or in CHROMIUM
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[browser]'
	$(BIN)/pytest -m slow tests/test_flower_browser.py $(ARGS)

test-pods: $(INSTALLED)  ## Run pods as processes, and end `trimtab dev` with each signal
	$(BIN)/pytest tests/pods $(ARGS)

test-codeflare: $(INSTALLED)  ## Test CodeFlare under both sets of CRDs
	$(BIN)/pytest tests/codeflare -m "not chaos" $(ARGS)

.PHONY: test-codeflare-sdk
test-codeflare-sdk: $(INSTALLED) build/codeflare-sdk/installed  ## With its real SDK, and no route out
	$(BIN)/python -c 'from trimtab.sandbox.programs import find_programs; find_programs()'
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/pytest tests/codeflare/test_sdk.py $(ARGS)'

# This SDK cannot be imported on Python 3.11, so it gets conda-forge's 3.10.
build/codeflare-sdk/installed: | $(INSTALLED)
	"$$($(BIN)/python -c 'from trimtab.sandbox import programs as p; print(p._fetched("python", ["python=3.10"]))')/python" -m venv $(@D)
	$(@D)/bin/pip install codeflare-sdk==0.14.1
	@touch $@

test-eno: $(INSTALLED)  ## Test Eno under both sets of CRDs, in an empty root, and in `trimtab dev`
	$(BIN)/pytest tests/eno tests/engine/test_declared_extras.py -m "not chaos" $(ARGS)

# Real clients may look for cloud services, so all of it runs where there is no route out.
test-flyte: $(INSTALLED) build/flyte-sdk/installed  ## With the real SDK, and the SeaweedFS on PATH
	$(BIN)/python -c 'from trimtab.sandbox import programs as p; p.find_programs(); p.find_pod_programs()'
	unshare --map-root-user --net sh -c 'PATH=$$PATH:/usr/sbin ip link set lo up && exec "$$@"' - \
		$(BIN)/pytest tests/flyte -m "not chaos" $(ARGS)

build/flyte-sdk/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install 'flyte[connector]==2.12.1'
	@touch $@

test-ray: $(INSTALLED)  ## Test Ray's scenarios and samples under both sets of CRDs
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/ray -m "not chaos" $(ARGS)

# Ray looks for a route to the internet whatever it is told, so the whole run is given none.
test-real-ray: $(INSTALLED) $(RAY_VENV)/installed  ## Run clusters, jobs and services on real Ray
	$(BIN)/python -c 'from trimtab.sandbox.programs import find_programs; find_programs()'
	RAY_VENV=$(RAY_VENV) unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' - \
		$(BIN)/pytest tests/ray/test_real.py $(ARGS)

$(RAY_VENV)/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install 'ray[default,serve]==2.61.0'
	@touch $@

.PHONY: test-takeover test-upstream test-authoring
test-takeover: $(INSTALLED)  ## Test plans, Leases, upgrades and uninstalling
	$(BIN)/pytest tests/plan tests/takeover tests/together $(ARGS)

# The operators dial cluster DNS names, so the whole run is given no route out.
test-upstream: $(INSTALLED)  ## Compare with the programs in JOBSET_OPERATOR and KUBERAY_OPERATOR
	$(BIN)/python -c 'from trimtab.sandbox.programs import find_programs; find_programs()'
	unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' - \
		$(BIN)/pytest tests/upstream $(ARGS)

test-authoring: $(INSTALLED)  ## Test `trimtab new`, reloading, the examples and the fault checks
	$(BIN)/pytest tests/sdk tests/authoring $(ARGS)

test-monitoring: $(INSTALLED)  ## Check the alerts and the dashboard in the Prometheus on PATH
	$(BIN)/pytest -m slow tests/operations/test_prometheus.py $(ARGS)

chaos: $(INSTALLED)  ## Inject over 200 faults. CHAOS_SEEDS=1,2 and CHAOS_FAULTS=N choose which
	$(BIN)/pytest --numprocesses 3 -m chaos -rP tests $(ARGS)

bench: $(BENCH)/installed  ## Measure speed and memory. ARGS="--shrink 10 jobset" is one, small
	$(BENCH)/bin/python -m benchmarks $(ARGS)

soak: $(BENCH)/installed  ## Churn for 30 minutes, and check that memory and Redis stay flat
	$(BENCH)/bin/python -m benchmarks.soak $(ARGS)

lint: $(INSTALLED)  ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

kinds: $(INSTALLED)  ## Write the built-in kinds' schemas and types from the sandbox's API server
	$(BIN)/python -m codegen

constraints:  ## Pin the newest version of every dependency
	rm -rf $(VENV)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[all,dev,bench,browser]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Trimtab needs Python 3.11 or newer; try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable '.[all,dev]'
	@touch $@

$(BENCH)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --constraint constraints.txt --editable '.[all,bench]'
	@touch $@
