PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint docs bench all-extras

demo: .venv/.local
	$(BIN)/python examples/launch_notice.py $(ARGS)

test: .venv/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 $(ARGS)

lint: all-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/mkdocs build --strict

bench: .venv/.test
	$(BIN)/python benchmarks/speed.py $(ARGS)

all-extras: .venv/.dev

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "groupchat needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# One stamp for each extra, so that each command installs only what it needs.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing groupchat[$*] into .venv ..."
	@$(PIP) -e ".[$*]"
	@touch $@
