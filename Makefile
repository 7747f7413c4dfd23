PYTHON ?= python3
# DVC deletes a stage's outputs before it finds that `python` is not on PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: benchmark docs environments install reproduction study test

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

study: install
	.venv/bin/dvc repro
	@echo "The report is $(CURDIR)/results/report/report.html"

# Hours of work, on tables that reproduction/README.md says where to put.
reproduction: install
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[miceforest]"
	.venv/bin/dvc repro reproduction/dvc.yaml

# The tests of the paper's statistics read its files, and skip where this names no folder.
test: export MISSFIT_PAPER ?= $(abspath $(wildcard ../shared/paper))
test: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports
	.venv/bin/mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -q -rs -n 2 --dist worksteal

docs: install
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[docs]"
	.venv/bin/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	@echo "The manual is $(CURDIR)/build/site/index.html"

# New environments: the light install, a logged model's, the lowest and newest versions, AutoGluon's.
environments: install
	.venv/bin/python tools/check_environments.py $(CHECKS)

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

benchmark: install .venv-peers/installed
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[benchmarks]"
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/python -m benchmarks
