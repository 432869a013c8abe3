VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
# For example: make study PARAMETERS="-p alpha 0.5 -p rows all"
PARAMETERS ?= -p alpha 1.0

# Paths stay relative, so that a space in the checkout's path does no harm.
BIN := .venv/bin
INSTALLED := .venv/installed
# A kernel called python3 in the user's own Jupyter folder must not win over ours.
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: study lab test lint bench figures docs

study: $(INSTALLED)
	@mkdir -p figures/04_ablation
	$(BIN)/python -m papermill notebooks/04_ablation.ipynb figures/04_ablation/out.ipynb --no-progress-bar $(PARAMETERS)
	@echo "The executed notebook: figures/04_ablation/out.ipynb"

# OPTIONS go to JupyterLab, for example: make lab OPTIONS="--no-browser --port 8890"
lab: $(INSTALLED)
	$(BIN)/python -m jupyterlab notebooks $(OPTIONS)

test: $(INSTALLED)
	$(BIN)/python -m pytest -q --numprocesses=logical --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

figures: $(INSTALLED)
	$(BIN)/python figures/rebuild.py

docs: $(INSTALLED)
	$(BIN)/python docs/tables.py

$(INSTALLED): pyproject.toml .python-version
	@test -x $(BIN)/pip -a -x $(BIN)/python$(VERSION) || { \
	  version=$$("$(PYTHON)" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null); \
	  case "$$version" in $(VERSION)) "$(PYTHON)" -m venv --clear .venv ;; \
	  *) echo "cdfkd needs Python $(VERSION), and $(PYTHON) is $${version:-missing}. Try: make PYTHON=/path/to/python$(VERSION) $(MAKECMDGOALS)" >&2; exit 1 ;; \
	  esac; }
	$(BIN)/python -m pip install --editable ".[dev]"
	$(BIN)/python -m pip install --no-deps --group nuscenes
	@# Two dependencies each bring a cv2. The headless one must win, as it needs no libGL.
	$(BIN)/python -m pip install --quiet --force-reinstall --no-deps \
	  "$$($(BIN)/python -m pip freeze | grep '^opencv-python-headless==')"
	@touch $@
