PYTHON ?= python3

.PHONY: demo test test-install lint

demo: .venv/ready
	.venv/bin/cogradar demo $(ARGS)

test: .venv-dev/ready
	.venv-dev/bin/pytest -q -n auto $(ARGS)

test-install: .venv-dev/ready
	.venv-dev/bin/pytest -q -m install

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -c constraints.txt -e .
	touch $@

.venv-dev/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install -q -c constraints.txt -e ".[dev]"
	touch $@
