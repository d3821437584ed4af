PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: run test lint requirements

run: .venv/.installed
	@$(BIN)/nl2sql $(ARGS)

test: .venv/.installed-extras
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/.installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"nl2sql needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python scripts/install_torch.py
	$(PIP) install -r requirements.txt -e .
	@touch $@

# Every extra is named here.
.venv/.installed-extras: .venv/.installed
	$(PIP) install -c requirements.txt -e '.[dev,postgres,mysql,trino,serve,mcp,openai]'
	@touch $@

requirements: .venv/.installed-extras
	$(BIN)/python scripts/compile_requirements.py
