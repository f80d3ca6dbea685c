PYTHON ?= python3.11
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test test-long test-switched-off test-wheel test-versions lint env

demo: $(READY)
	$(BIN)/selfplay train --game connect4 --agent exit --scheme naive --time 2m --out runs/demo
	$(BIN)/selfplay match runs/demo mcts:1000 --games 100 --simulations 100
	@echo "To type the commands above, first run: . $(BIN)/activate"

test: $(READY)
	$(BIN)/pytest -q -n 2 -m "not long"

test-long: $(READY)
	$(BIN)/pytest -q -n 2 -m long

test-switched-off: $(READY)
	$(BIN)/pytest -q -n 2 --switched-off

test-wheel: $(READY)
	bash tests/wheel.sh $(abspath $(BIN))/python

test-versions:
	bash tests/versions.sh

# mypy and import-linter cannot follow setup.py's package mapping, so they read a copy laid out
# as installed.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -r selfplay build/typed/ && cp -r algorithms schemes build/typed/selfplay/
	cd build/typed && $(abspath $(BIN))/lint-imports --no-cache --no-logo ../../.importlinter
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache selfplay

env: $(READY)

# pip would compile the bytecode on one core. A few files that libraries ship do not compile at all.
$(READY): pyproject.toml setup.py constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --no-compile -c constraints.txt torch==2.13.0
	$(BIN)/pip install -q --no-compile -c constraints.txt -e ".[dev]"
	-$(BIN)/python -m compileall -qq -j0 -x /tests/ $(VENV)/lib selfplay algorithms schemes
	touch $@
