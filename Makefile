PROJECT ?= olmo
TARGET ?= cuda12.8
PYTHON ?= python3

BIN := .venv/bin
MATRICES := matrix.yaml $(wildcard examples/*/matrix.yaml)
READY := .venv/ready
TOOLS := .tools/ready

.PHONY: build test test-torch test-real lint generated

build: $(READY)
	scripts/with-engine $(BIN)/buildtool build --project '$(PROJECT)' --target '$(TARGET)'

test: $(READY) $(TOOLS)
	scripts/with-engine $(BIN)/pytest --numprocesses 3 --ignore tests/with_torch --ignore tests/real $(ARGS)

# The probe's numerical tests need a real torch, so they run in the image that `make build` made.
test-torch: $(READY)
	scripts/with-engine $(BIN)/python -m tests.in_image '$(PROJECT):$(TARGET)' $(ARGS)

# These also need root, Apptainer, and Debian's slurmctld, slurmd and munge.
test-real: $(READY) $(TOOLS)
	scripts/with-engine $(BIN)/pytest tests/real $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	set -e; for matrix in $(MATRICES); do for verb in lock render; do \
	    $(BIN)/buildtool $$verb --check --matrix $$matrix; done; done
	$(BIN)/python scripts/status.py --check

generated: $(READY)
	set -e; for matrix in $(MATRICES); do for verb in lock render; do \
	    $(BIN)/buildtool $$verb --matrix $$matrix; done; done
	$(BIN)/python scripts/status.py
	set -e; for kind in matrix project cluster; do \
	    $(BIN)/buildtool schema $$kind >schemas/$$kind.json; done

# The tests that need one of these are skipped without it, or fail if CI is set.
$(TOOLS): scripts/fetch_tools.py | $(READY)
	-$(BIN)/python scripts/fetch_tools.py .tools && touch $@

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
	    { echo "install Python 3.11 or later with venv (Debian: python3-venv), or pass PYTHON=" >&2; exit 3; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
