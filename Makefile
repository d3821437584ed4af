PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/nl2sql-ci
MYSQL ?= 9.6
TRINO ?= trino
WITH := $(BIN)/python scripts/with_servers.py

# Many tests start the command, which would be compiled each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-servers test-mysql test-trino test-install bench lint requirements

run: .venv/.installed
	@$(BIN)/nl2sql $(ARGS)

# ARGS="-n 0" runs them in one process.
test: .venv/.installed-extras
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist loadgroup $(ARGS)

test-servers: .venv/.installed-extras
	$(WITH) postgres mariadb -- $(BIN)/python -m pytest tests/sources/servers $(ARGS)

# The tests that ran on MariaDB, on MySQL itself. MYSQL=8.4 names another version.
test-mysql: .venv/.installed-extras $(TOOLS)/mysql-$(MYSQL)
	MYSQLD="$(TOOLS)/mysql-$(MYSQL)/bin/mysqld" \
		$(WITH) postgres mysql -- $(MAKE) test ARGS="-k mysql $(ARGS)"

$(TOOLS)/mysql-%:
	micromamba create --yes --quiet --prefix $@ --channel conda-forge mysql-server=$*

# TRINO=trino-cluster runs a coordinator and a separate worker.
test-trino: .venv/.installed-extras $(TOOLS)/trino
	PATH="$(TOOLS)/trino/lib/jvm/bin:$$PATH:$(TOOLS)/trino/bin" JAVA_HOME="$(TOOLS)/trino/lib/jvm" \
		$(WITH) $(TRINO) -- $(BIN)/python -m pytest tests/sources/servers/test_trino.py $(ARGS)

$(TOOLS)/trino:
	micromamba create --yes --quiet --prefix $@ --channel conda-forge trino-server

test-install: .venv/.installed-extras
	$(BIN)/python scripts/check_install.py $(ARGS)

bench: .venv/.installed-extras
	$(BIN)/python benchmarks/speed.py $(ARGS)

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
	$(PIP) install --quiet -c requirements.txt -e '.[dev,postgres,mysql,trino,serve,mcp,openai]'
	@touch $@

requirements: .venv/.installed-extras
	$(BIN)/python scripts/compile_requirements.py
