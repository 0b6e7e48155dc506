PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs catalogues graphs benchmark papers factory soak test-arm app
.PHONY: check-board check-cluster check-container check-home-assistant
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.with-demo
	$(BIN)/edgeagent demo $(ARGS)

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the source anew.
test: $(VENV)/.with-test
	$(BIN)/python -m compileall -q edgeagent export firmware_sim
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.with-test
	$(BIN)/python -m scripts.reference

catalogues: $(VENV)/.with-test
	$(BIN)/python -m scripts.catalogues $(ARGS)

graphs: $(VENV)/.with-test
	$(BIN)/python -m scripts.graphs

benchmark: $(VENV)/.with-benchmark
	$(BIN)/python -m benchmarks.accuracy $(DATA) $(ARGS)
# These need the very series behind the published figures.
ifneq ($(if $(DATA),,$(wildcard ../shared/data)),)
	$(BIN)/python -m benchmarks.real_forecasts
	$(BIN)/python -m benchmarks.weather
	$(BIN)/python -m benchmarks.claims
	$(BIN)/python -m benchmarks.notices
	$(BIN)/python -m benchmarks.network
	$(BIN)/python -m benchmarks.calibration
endif
	$(BIN)/python -m benchmarks.costs

papers: $(VENV)/.with-papers
	$(BIN)/python -m benchmarks.papers $(ARGS)

factory: $(VENV)/.with-factory
	$(BIN)/python -m benchmarks.factory $(DATA) $(ARGS)
	$(BIN)/python -m scripts.graphs

soak: $(VENV)/.with-test
	$(BIN)/python -m tests.soak $(ARGS)

test-arm: $(VENV)/.with-test
	PYTHON=$(BIN)/python scripts/test-arm

check-home-assistant: $(VENV)/.with-test
	PYTHON=$(BIN)/python scripts/check-home-assistant

check-container: $(VENV)/.with-test
	PYTHON=$(BIN)/python scripts/check-container

check-board: $(VENV)/.with-test
	PYTHON=$(BIN)/python scripts/check-board $(ARGS)

check-cluster: $(VENV)/.with-test
	PYTHON=$(BIN)/python scripts/check-cluster $(ARGS)

app:
	scripts/make-app

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
