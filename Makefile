# Everything that these targets install or write goes under .build/.
PYTHON ?= python3
NEWEST_PYTHON ?= python3.13
OLDEST_PYTHON ?= python3.10
PORT ?= 4599

BUILD := $(CURDIR)/.build
BIN := .build/venv/bin
LINK := .build/collections/ansible_collections/steady/aws
PYTEST := -m pytest -q -n 2 --dist worksteal
SUITES := tests/unit tests/functional tests/playbooks

export PYTHONPYCACHEPREFIX := $(BUILD)/cache/python
export SANDBOX_PYTHON := $(BUILD)/venv/bin/python
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo sandbox unit lint test test-all test-newest test-oldest test-adoption docs benchmark clean

demo: .build/venv/sandbox
	@$(BIN)/python -m tools.demo

sandbox: .build/venv/sandbox
	@$(BIN)/python -m tests.sandbox --port $(PORT)

unit: .build/venv/tools
	$(BIN)/python -m pytest -q tests/unit

lint: .build/venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p ansible_collections.steady.aws.plugins

test: lint
	$(BIN)/python $(PYTEST) $(SUITES) tests/publishing

test-all: test test-newest test-oldest test-adoption

test-newest: .build/venv/sandbox
	$(NEWEST_PYTHON) -m venv .build/newest
	.build/newest/bin/pip install -q --upgrade -r tests/requirements/newest.txt
	.build/newest/bin/python $(PYTEST) $(SUITES)

test-oldest: .build/venv/sandbox
	$(BIN)/python -m venv .build/oldest
	.build/oldest/bin/pip install -q -r tests/requirements/oldest.txt
	$(OLDEST_PYTHON) -m venv .build/oldest-module
	.build/oldest-module/bin/pip install -q -r tests/requirements/oldest-module.txt
	MODULE_PYTHON="$(BUILD)/oldest-module/bin/python" .build/oldest/bin/python $(PYTEST) $(SUITES)

test-adoption: .build/venv/tools .build/peer
	$(BIN)/python -m pytest -q tests/adoption

docs: .build/venv/tools
	PYTHONPATH=.build/collections $(BIN)/python -m tools.reference
	PYTHONPATH=.build/collections $(BIN)/python -m tools.interface

benchmark: .build/venv/sandbox .build/peer .build/terraform
	$(BIN)/python -m benchmarks.run

clean:
	rm -rf .build

.build/venv/pyvenv.cfg:
	$(PYTHON) -m venv .build/venv
	mkdir -p $(dir $(LINK))
	ln -sfn ../../../.. $(LINK)

.build/venv/%: tests/requirements/%.txt tests/requirements/sandbox.txt .build/venv/pyvenv.cfg
	$(BIN)/pip install -q -r $<
	touch $@

# amazon.aws 12 comes inside this wheel.
.build/peer: | .build/venv/sandbox
	$(BIN)/pip download -q --no-deps --ignore-requires-python -d .build/wheels ansible==15.0.0
	$(BIN)/python -m tools.unpack_peer .build/wheels/ansible-15.0.0-py3-none-any.whl $@

.build/terraform:
	micromamba create -q -y -p "$(BUILD)/terraform" -c conda-forge terraform-provider-aws=6.46.0
