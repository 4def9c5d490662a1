PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: help demo test e2e e2e-long e2e-engine e2e-rke1 conformance lint lint-python lint-go bench docs toolchain
.NOTPARALLEL:

help:
	@echo "make demo      deploy a sample environment in the local sandbox"
	@echo "make test      run the quick tests"
	@echo "make e2e       run the tests that deploy in the sandbox"
	@echo "make e2e-long  run the slowest of those, which CI skips"
	@echo "make e2e-engine  run the split life cycle on the Pulumi in the folder RANCHSTACK_SANDBOX_ENGINE"
	@echo "make e2e-rke1  create RKE1 clusters in the sandbox, with a provider that you supply"
	@echo "make conformance  test the Rancher in RANCHER_CONFORMANCE_URL, or else the stand-in, for what we rely on"
	@echo "make lint      check the Python and the Go; lint-python alone needs no toolchain"
	@echo "make bench     time ranchstack against Terragrunt, and with many clusters"
	@echo "make docs      write docs/settings.md and the JSON Schema from the settings models"

demo: $(VENV)/.sandbox
	@$(BIN)/ranchstack demo

test: $(VENV)/.dev
	$(BIN)/pytest -m "not e2e" --numprocesses 2 --dist loadfile

# This never runs against a real Rancher, whatever the shell has set.
e2e: toolchain
	RANCHER_CONFORMANCE_URL= $(BIN)/pytest -m "e2e and not long and not rke1" --numprocesses 4 --dist loadfile \
		--no-loadscope-reorder --durations 10

e2e-long: toolchain
	$(BIN)/pytest -m up_to_long --numprocesses 3 --dist loadfile

e2e-engine:
	@test -n "$$RANCHSTACK_SANDBOX_ENGINE" || { \
		echo "Set RANCHSTACK_SANDBOX_ENGINE to the folder of a recent Pulumi download, such as ~/.pulumi/bin."; \
		exit 1; } >&2
	@$(MAKE) --no-print-directory toolchain
	$(BIN)/pytest tests/e2e/newest_engine.py

e2e-rke1:
	@test -n "$$RANCHSTACK_SANDBOX_RKE1_PROVIDER" || { \
		echo "Set RANCHSTACK_SANDBOX_RKE1_PROVIDER to the binary of Terraform provider rancher2 7.3.2 (docs/sandbox.md)."; \
		exit 1; } >&2
	@$(MAKE) --no-print-directory toolchain
	$(BIN)/pytest -m rke1

conformance: toolchain
	$(BIN)/pytest -ra tests/conformance

lint: lint-python lint-go

lint-python: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

lint-go: toolchain
	$(BIN)/python .ci/lint_go.py

bench: $(VENV)/.sandbox
	$(BIN)/python -m benchmarks.compare
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.fleet

docs: $(VENV)/.sandbox
	$(BIN)/python docs/make_settings.py > docs/settings.md
	$(BIN)/ranchstack schema > ranchstack.schema.json

# Go's cache is kept, because go vet reuses the packages that the plugin's build compiles.
toolchain: $(VENV)/.dev
	@$(BIN)/python -u -c "from ranchstack.sandbox import toolchain; toolchain.install(print, keep_go_cache=True)"

# Each stamp is written last, so a step that was interrupted runs again.
$(VENV)/.created:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11))" 2>/dev/null || { \
		echo "ranchstack needs Python 3.11 or later, and $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo 'older or missing')."; \
		echo "Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; } >&2
	@echo "Creating $(VENV)."
	@$(PYTHON) -m venv $(VENV)
	@touch $@

# --no-compile: the SDKs hold thousands of modules that are never imported, and Python caches the rest on first use.
# --ignore-installed: after an interruption, pip may treat a partly installed package as complete.
define install
	@echo "Installing ranchstack and its Python packages into $(VENV)."
	@again=$$(test ! -e $(VENV)/.installing || echo --ignore-installed); touch $(VENV)/.installing; \
		$(BIN)/python -m pip install $$again --no-compile --disable-pip-version-check \
		--constraint constraints.txt --editable ".[$(EXTRAS)]"
	@rm $(VENV)/.installing
endef

$(VENV)/.sandbox: EXTRAS := sandbox
$(VENV)/.sandbox: pyproject.toml constraints.txt | $(VENV)/.created
	$(install)
	@touch $@

$(VENV)/.dev: EXTRAS := sandbox,dev
$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/.created
	$(install)
	@touch $(VENV)/.sandbox $@
