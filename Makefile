PYTHON ?= $(if $(shell python3.11 -c 'print(1)' 2>/dev/null),python3.11,python3)
BIN := .venv/bin

.PHONY: demo test lint test-wheels test-systemd test-arm

demo: .venv/installed
	$(BIN)/edgeidx demo

# Tests of a microphone run in real time and mostly wait, so they come apart from those that keep the cores busy.
test: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not real_time'
	$(BIN)/pytest --numprocesses 2 -m real_time

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-wheels: .venv/installed-lint
	tests/machines/wheels.sh $(BIN)/uv

# These two need root, and keep a Debian system of a few gigabytes in MACHINES.
MACHINES ?= /var/tmp/edgeidx-machines

# CASES names some of the groups in tests/machines/cases, and MODELS a folder with the large models.
test-systemd: test-wheels
	tests/machines/systemd.sh $(MACHINES)/systemd $(CASES)

test-arm: .venv/installed
	tests/machines/arm.sh $(MACHINES)/arm $(BIN)/python

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
