PYTHON ?= python3
UV_VERSION := 0.14.1
UV := .uv/bin/uv
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install lock docs golden demo test test-all test-slurm lint

install: $(INSTALLED)

# Any Python can install uv. Colab's has no venv module, and Debian's has no pip.
$(UV):
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --target .uv uv==$(UV_VERSION) \
		|| { $(PYTHON) -m venv .uv && .uv/bin/pip install --quiet uv==$(UV_VERSION); }

# uv downloads the Python of .python-version if the machine lacks it.
$(INSTALLED): pyproject.toml uv.lock .python-version | $(UV)
	$(UV) sync --quiet --frozen --compile-bytecode
	touch $@

lock: | $(UV)
	$(UV) lock --upgrade

docs: $(INSTALLED)
	$(BIN)/python -m maryada.config.reference > docs/reference.md

golden: $(INSTALLED)
	MARYADA_PIN_GOLDEN=1 $(BIN)/pytest tests/test_golden.py

demo: $(INSTALLED)
	$(BIN)/maryada train experiment=quickstart output_dir=outputs/demo
	$(BIN)/maryada report outputs/demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-all: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m 'not slurm'

test-slurm: $(INSTALLED)
	tests/slurm.sh $(BIN)/pytest -m slurm

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo --no-cache
	$(BIN)/mypy
