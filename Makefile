PYTHON ?= python3
CONFIG ?= config/config.yaml
BIN := .venv/bin
READY := .venv/ready

.PHONY: study test lowest benchmarks lint schema lock

study: $(READY)
	$(BIN)/gpstudy run "$(CONFIG)" $(ARGS)

test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

# Needs uv.
lowest:
	uv venv --clear --quiet --python $(PYTHON) .venv/lowest
	uv pip compile pyproject.toml --extra dashboard --resolution lowest-direct --quiet --python .venv/lowest \
		--output-file .venv/lowest/pins.txt
	uv pip install --quiet --python .venv/lowest --constraint .venv/lowest/pins.txt --editable '.[dev]'
	OPENBLAS_NUM_THREADS=1 .venv/lowest/bin/pytest -n 2 --dist loadgroup -W "ignore:numpy.ndarray size changed" $(ARGS)

benchmarks: $(READY)
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow

schema: $(READY)
	$(BIN)/gpstudy schema > workflow/schemas/config.schema.json

# Needs uv. Existing pins are kept; ARGS=--upgrade moves them.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"gpstudy needs Python 3.11 or later; name one with PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
