PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install lint test starter

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[demo]'
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[demo,dev,evaluate]'
	touch $(VENV)/.installed $@

install: $(VENV)/.installed

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

# Rebuilds the starter model. docs/training.md describes the folder that RADCARVE_DATA names.
CORPORA ?= build/corpora
starter: $(VENV)/.installed
	$(if $(RADCARVE_DATA),,$(error set RADCARVE_DATA to the folder of training data))
	$(BIN)/radcarve prepare table "$(RADCARVE_DATA)/openi/reports.csv" -o $(CORPORA)/openi
	$(BIN)/radcarve prepare laterals "$(RADCARVE_DATA)/openi/laterals.csv" -o $(CORPORA)/laterals
	$(BIN)/radcarve prepare outlines "$(RADCARVE_DATA)/wingspan/index.csv" -o $(CORPORA)/wingspan
	$(BIN)/radcarve prepare boxes "$(RADCARVE_DATA)/lung-boxes/index.jsonl" -o $(CORPORA)/lung-boxes
	$(BIN)/radcarve train $(addprefix $(CORPORA)/,openi laterals wingspan lung-boxes) --recipe starter -o build/starter

# The Deploy application on the chest radiograph in pydicom-data.
.PHONY: demo
DEMO ?= build/demo
demo: $(VENV)/.installed
	mkdir -p $(DEMO)/input
	$(BIN)/python -c "import shutil, pydicom.data as data; \
	shutil.copy(data.get_testdata_file('RG1_J2KR.dcm', download=False), '$(DEMO)/input')"
	ulimit -s 32768 2>/dev/null; HOLOSCAN_LOG_LEVEL=ERROR $(BIN)/python -m monai_app -i $(DEMO)/input -o $(DEMO)/output
	@$(BIN)/radcarve show $(DEMO)/output

# The MONAI Application Package. See docs/map.md.
.PHONY: map test-map
map: $(VENV)/.installed
	$(BIN)/python -m monai_app.map $(if $(MODEL),--model "$(MODEL)") $(if $(BASE),--base "$(BASE)") \
		$(if $(TAG),--tag "$(TAG)") $(if $(ENGINE),--engine $(ENGINE)) -- $(MAP_OPTIONS)

test-map: $(VENV)/.installed-dev
	$(BIN)/pytest --capture=no tests/monai_app/map/image_check.py
