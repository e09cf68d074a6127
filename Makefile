# Every target sets up .venv itself, with the versions in constraints.txt.
PYTHON_VERSIONS := 3.13 3.12 3.11
CHECK_VERSION := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] not in "$(PYTHON_VERSIONS)".split())'
# The first supported interpreter on the path.
PYTHON ?= $(shell for name in python3 $(addprefix python,$(PYTHON_VERSIONS)); do \
	$$name $(CHECK_VERSION) 2>/dev/null && echo $$name && exit; done; echo python3)
BIN := .venv/bin
OUT ?= results
OPTIONS = $(if $(RUNS),--runs "$(RUNS)") $(if $(PROTOCOL),--protocol "$(PROTOCOL)") \
	$(if $(DATA),--data "$(DATA)") $(if $(PRECISION),--precision "$(PRECISION)") \
	$(if $(CLUSTER),--cluster "$(CLUSTER)") $(if $(STACK),--stack "$(STACK)") --out "$(OUT)"
EXTRAS = $(if $(GPU),.venv/.with-gpu) $(if $(CLUSTER),.venv/.with-cluster) $(if $(STACK),.venv/.with-stack-gpu)
# The papers' tables, with the longest last.
TABLES := gcos-table6 gcos-table7 gmnr-table3 gmnr-loads gmnr-table4 gmnr-table5 gcos-table9 gcos-table5 \
	gcos-table4 gcos-table10 gcos-schedule gcos-table6-strict gmnr-table3-strict gmnr-noise

.PHONY: demo install test lint docs reproduce-table6 reproduce-all claims presets benchmark
.NOTPARALLEL:
.PRECIOUS: .venv/.with-%

demo: install
	@$(BIN)/python -m bearing_zoo.cli.demo "$(OUT)"

install: .venv/.installed

# One thread for each test process: more would compete for the same cores. glibc keeps freed tensors mapped.
test: .venv/.with-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 \
		MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=268435456 \
		$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.with-dev
	$(BIN)/mkdocs build

reproduce-table6: reproduce-gcos-table6

reproduce-all: $(addprefix reproduce-,$(TABLES))

reproduce-strict-noise reproduce-strict-load: reproduce-%: .venv/.with-minirocket $(EXTRAS)
	@$(BIN)/bearing-zoo reproduce $* $(OPTIONS)

reproduce-%: install $(EXTRAS)
	@$(BIN)/bearing-zoo reproduce $* $(OPTIONS)

claims: install
	$(BIN)/python -m tools.claims docs

presets: install
	$(BIN)/python -m tools.build_diagnosis_preset
	$(BIN)/python -m tools.build_presets
	$(BIN)/python -m tools.convert_presets

benchmark: .venv/.with-peers .venv/.with-dev
	set -e; for name in startup inference diagnose monitoring kernels training gpu; do \
		$(BIN)/python benchmarks/$$name.py; done

.venv/.installed: setup.cfg constraints.txt
	@$(PYTHON) $(CHECK_VERSION) || { echo "error: $(PYTHON) is not a supported Python version" \
		"($(PYTHON_VERSIONS)). Install one, and run: make PYTHON=python$(firstword $(PYTHON_VERSIONS))" >&2; exit 2; }
	$(PYTHON) -m venv .venv
	@$(BIN)/python $(CHECK_VERSION) || { echo "error: .venv uses an unsupported Python version." \
		"Delete .venv, and run make again." >&2; exit 2; }
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.with-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
