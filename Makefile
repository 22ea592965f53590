PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# CPU=1 takes PyTorch's build without CUDA, for the venv and for the MAP. TORCH_INDEX can name a mirror of its index.
TORCH_INDEX ?= $(if $(CPU),https://download.pytorch.org/whl/cpu)

# Node and npm come with the dev extra.
NPM = PATH="$(abspath $(BIN)):$$PATH" npm

KERNELS := setup.py $(wildcard radcarve/runtime/kernels/*.[ch])

.PHONY: install lint test starter

# Before anything is installed: is this a system and a Python that the packages install on?
CHECK = @$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) scripts/check_platform.py
.PHONY: check-platform check-sdk check-label
check-platform:
	$(CHECK)
check-sdk:
	$(CHECK) sdk
check-label:
	$(CHECK) label

$(BIN)/python: | check-platform
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(KERNELS) | $(BIN)/python
	$(if $(TORCH_INDEX),$(BIN)/pip install --index-url "$(TORCH_INDEX)" $(shell grep -oE '"torch(vision)?>[^"]*"' pyproject.toml))
	$(BIN)/pip install --editable '.[demo]'
	touch $@

# monailabel needs sam2, which RadCarve never runs. Left to itself, its build would download torch again.
$(VENV)/.installed-sam2: | check-label $(VENV)/.installed
	$(BIN)/pip install 'setuptools>=77'
	SAM2_BUILD_CUDA=0 $(BIN)/pip install --no-build-isolation sam2
	touch $@

$(VENV)/.installed-label: pyproject.toml $(KERNELS) $(VENV)/.installed-sam2
	$(BIN)/pip install --editable '.[demo,label]'
	touch $@

$(VENV)/.installed-dev: pyproject.toml $(KERNELS) $(VENV)/.installed-sam2
	$(BIN)/pip install --editable '.[demo,dev,evaluate,label,ray,torchxrayvision]'
	touch $(VENV)/.installed-label $@

install: $(VENV)/.installed

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror radcarve/runtime/kernels/*.[ch]
	$(NPM) exec --yes --package typescript@5.9.3 -- tsc
	$(NPM) exec --yes --package prettier@3.6.2 -- prettier --print-width 120 --check 'label_app/ohif/*.{js,ts}' 'tests/**/*.mjs'

# Two workers with a thread each: most tests wait on one process.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Rebuilds the starter model. docs/reference/starter.md describes the folder that RADCARVE_DATA names.
CORPORA ?= build/corpora
starter: $(VENV)/.installed
	$(if $(RADCARVE_DATA),,$(error set RADCARVE_DATA to the folder of training data; see docs/reference/starter.md))
	$(BIN)/python scripts/prepare_starter.py "$(RADCARVE_DATA)" $(CORPORA)
	$(BIN)/radcarve train $(addprefix $(CORPORA)/,openi laterals nih rsna wingspan lung-boxes) --recipe starter -o build/starter

# The Deploy application on the chest radiograph in pydicom-data.
.PHONY: demo
DEMO ?= build/demo
$(DEMO)/input/RG1_J2KR.dcm: | $(VENV)/.installed
	mkdir -p $(@D)
	$(BIN)/python -c "import shutil, pydicom.data as data; shutil.copy(data.get_testdata_file('$(@F)', download=False), '$@')"

demo: check-sdk $(VENV)/.installed $(DEMO)/input/RG1_J2KR.dcm
	ulimit -s 32768 2>/dev/null; HOLOSCAN_LOG_LEVEL=ERROR $(BIN)/python -m monai_app -i $(DEMO)/input -o $(DEMO)/output
	@$(BIN)/radcarve show --full $(DEMO)/output

# The MONAI Application Package. See docs/reference/map.md.
.PHONY: map test-map
map: $(VENV)/.installed
	$(BIN)/python -m monai_app.map $(if $(MODEL),--model "$(MODEL)") $(if $(BASE),--base "$(BASE)") \
		$(if $(TAG),--tag "$(TAG)") $(if $(ENGINE),--engine $(ENGINE)) \
		-- $(if $(TORCH_INDEX),--build-arg "TORCH_INDEX=$(TORCH_INDEX)") $(MAP_OPTIONS)

test-map: $(VENV)/.installed-dev
	$(BIN)/pytest --capture=no tests/monai_app/map/image_check.py

# The labelling server, on the same radiograph unless STUDIES names others. See docs/labelling.md.
.PHONY: label test-slicer
STUDIES ?= $(DEMO)/input
label: $(VENV)/.installed-label $(DEMO)/input/RG1_J2KR.dcm
	$(BIN)/radcarve label --studies "$(STUDIES)" $(LABEL_OPTIONS)

build/slicer-venv/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install trame-slicer==2.0.0 slicer-layer-dm==2.0.0 slicer-core==5.11.0.6 PySide6-Essentials pillow pytest
	touch $@

test-slicer: $(VENV)/.installed-dev build/slicer-venv/.installed
	$(BIN)/pytest --capture=no tests/label_app/slicer/live_check.py

# See benchmarks/README.md.
.PHONY: bench
bench: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.alternatives
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.paper_size

# The paper's method and its ablations, on lesions painted on FILMS. See docs/method.md.
.PHONY: reproduce
reproduce: $(VENV)/.installed-dev
	$(if $(FILMS),,$(error set FILMS to a folder of normal frontal chest radiographs; see docs/method.md))
	$(BIN)/python -m benchmarks.reproduce "$(FILMS)" -o build/reproduce $(if $(QUICK),--quick)

.PHONY: test-paper
test-paper: $(VENV)/.installed-dev
	$(BIN)/pytest --capture=no tests/training/runs/paper_check.py
