# Each target sets up what it needs first.

PYTHON ?= python3
BIN := .venv/bin
MAZES := generated/maze generated/maze_dqn

.PHONY: run test test-all lint plot size bench setup arm-toolchain

run: setup
	$(BIN)/tinyrl-gen maze
	$(BIN)/tinyrl-gen maze --agent dqn

test: setup
	$(BIN)/pytest -n auto

test-all: setup .venv/heavy.installed
	$(BIN)/pytest -n auto -m heavy

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

plot size: setup
	for maze in $(MAZES); do $(BIN)/tinyrl-gen $@ $$maze || exit; done

bench: setup .venv/bench.installed
	$(BIN)/python benchmarks/decisions.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/success.py
	$(BIN)/python benchmarks/device.py

setup: .venv/dev.installed arm-toolchain

$(BIN)/python:
	$(PYTHON) -m venv .venv || { rm -rf .venv; echo "Python 3.11 or later is needed, with venv (apt install python3-venv)."; exit 1; }

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

arm-toolchain:
	@sh .ci/apt-install arm-none-eabi-gcc gcc-arm-none-eabi libnewlib-arm-none-eabi
