PYTHON ?= python3
NEWEST_PYTHON ?= python3.13
OLDEST_PYTHON ?= python3.10
PORT ?= 4599

# ansible-test and async tasks cannot run a Python with a space in its path, so such a clone keeps them elsewhere.
ENVS := $(if $(word 2,$(CURDIR)),$(HOME)/.cache/steady.aws/$(firstword $(shell pwd | cksum)),$(CURDIR)/.build)
BIN := $(ENVS)/venv/bin
LINK := .build/collections/ansible_collections/steady/aws
# Two workers for each of two cores, since many tests wait.
PYTEST := -m pytest -q -n 4 --dist worksteal
SUITES := tests/unit tests/functional tests/playbooks
SAMPLED := $(patsubst %,tests/functional/test_%.py,fault_sweep read_sweep generated_plans generated_verdicts several_tasks stale_reads) \
	tests/functional/test_write_order.py tests/functional/test_user_order.py \
	tests/publishing/test_ecosystem.py::test_units

export PYTHONPYCACHEPREFIX := $(CURDIR)/.build/cache/python
export SANDBOX_PYTHON := $(BIN)/python
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo sandbox unit lint test test-ecosystem test-all test-thorough test-portable test-newest test-oldest test-adoption mutate docs resource-types benchmark clean

demo: $(ENVS)/venv/sandbox
	@$(BIN)/python -m tools.demo

sandbox: $(ENVS)/venv/sandbox
	@$(BIN)/python -m tests.sandbox --port $(PORT)

unit: $(ENVS)/venv/tools
	$(BIN)/python -m pytest -q tests/unit

lint: $(ENVS)/venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p ansible_collections.steady.aws.plugins
	PYTHONPATH=.build/collections $(BIN)/lint-imports --no-logo --cache-dir .build/cache/imports

# The longest tests come first, so that no core is idle at the end.
test: lint
	$(BIN)/python $(PYTEST) -m "not ecosystem" tests/playbooks tests/functional tests/publishing tests/unit

# Ansible's publishing tools, the demo, upgrades from earlier releases, and the playbook tests again with tasks as modules.
test-ecosystem: $(ENVS)/venv/tools
	$(BIN)/python $(PYTEST) -m ecosystem tests/publishing tests/playbooks

test-all: test test-ecosystem test-thorough test-newest test-oldest test-adoption

# All the cases of the tests of which `test` takes a sample.
test-thorough: $(ENVS)/venv/tools
	THOROUGH=1 $(BIN)/python $(PYTEST) $(SAMPLED)

# For macOS: all but the tests of running on the controller, and Ansible's own tools.
test-portable: $(ENVS)/venv/tools
	$(BIN)/python $(PYTEST) $(SUITES) --ignore tests/playbooks/test_controller.py -k "not controller"

test-newest: $(ENVS)/venv/sandbox
	$(NEWEST_PYTHON) -m venv $(ENVS)/newest
	$(ENVS)/newest/bin/pip install -q --upgrade -r tests/requirements/newest.txt
	$(ENVS)/newest/bin/python $(PYTEST) $(SUITES)

test-oldest: $(ENVS)/venv/sandbox
	$(BIN)/python -m venv $(ENVS)/oldest
	$(ENVS)/oldest/bin/pip install -q -r tests/requirements/oldest.txt
	$(OLDEST_PYTHON) -m venv $(ENVS)/oldest-module
	$(ENVS)/oldest-module/bin/pip install -q -r tests/requirements/oldest-module.txt
	MODULE_PYTHON="$(ENVS)/oldest-module/bin/python" $(ENVS)/oldest/bin/python $(PYTEST) $(SUITES)

test-adoption: $(ENVS)/venv/tools .build/peer
	$(BIN)/python -m pytest -q tests/adoption

mutate: $(ENVS)/venv/mutate
	$(BIN)/python -m tools.mutate $(FILES)

docs: $(ENVS)/venv/tools
	PYTHONPATH=.build/collections $(BIN)/python -m tools.reference
	PYTHONPATH=.build/collections $(BIN)/python -m tools.interface

resource-types: $(ENVS)/venv/tools
	PYTHONPATH=.build/collections $(BIN)/python -m tools.resource_types

benchmark: $(ENVS)/venv/sandbox .build/peer .build/terraform .build/sceptre .build/cloudsplaining
	$(BIN)/python -m benchmarks.run $(GROUPS)
	$(BIN)/python -m benchmarks.access

clean:
	rm -rf .build $(ENVS)

$(LINK):
	mkdir -p $(dir $@)
	ln -s ../../../.. $@

$(ENVS)/venv/pyvenv.cfg: | $(LINK)
	$(PYTHON) -m venv $(ENVS)/venv

$(ENVS)/venv/%: tests/requirements/%.txt tests/requirements/sandbox.txt $(ENVS)/venv/pyvenv.cfg
	$(BIN)/pip install -q -r $<
	touch $@

# amazon.aws 12 comes inside this wheel.
.build/peer: | $(ENVS)/venv/sandbox
	$(BIN)/pip download -q --no-deps --ignore-requires-python -d .build/wheels ansible==15.0.0
	$(BIN)/python -m tools.unpack_peer .build/wheels/ansible-15.0.0-py3-none-any.whl $@

.build/terraform:
	micromamba create -q -y -p "$(CURDIR)/$@" -c conda-forge terraform-provider-aws=6.46.0

.build/sceptre:
	$(PYTHON) -m venv $@
	$@/bin/pip install -q sceptre==4.7.0

.build/cloudsplaining:
	$(PYTHON) -m venv $@
	$@/bin/pip install -q cloudsplaining==0.9.1
