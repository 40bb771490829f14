# Needs Python 3.11 or later, and no root: uv goes into .tools, and the project into .venv.
PYTHON ?= python3
UV := .tools/bin/uv

.PHONY: demo test lint install

demo: install
	@.venv/bin/groundwatch demo $(ARGS)

test: install
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

install: $(UV)
	@$(UV) sync --compile-bytecode --python $(PYTHON)

# Debian's Python has no venv module unless it is installed apart; then pip alone will do.
$(UV):
	$(PYTHON) -m venv .tools >/dev/null 2>&1 && .tools/bin/python -m pip install --quiet uv \
		|| { rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools uv; }
