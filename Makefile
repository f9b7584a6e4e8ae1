PYTHON ?= python3
BIN := .venv/bin
NODE := tests/peers/node

.PHONY: demo serve test test-lowest lint test-peers stress bench

demo: .venv/.installed
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/demo.sh

# The web page, on the starter prompts. What is changed there stays in .scratch/ until that is deleted.
serve: .venv/.server-installed .scratch/starter.db
	$(BIN)/prompeter --db .scratch/starter.db serve $(ARGS)

.scratch/starter.db: | .venv/.server-installed
	@mkdir -p .scratch
	$(BIN)/prompeter --db $@ import prompts --label production -m "The starter prompts" >/dev/null

test: .venv/.dev-installed
	$(BIN)/pytest -n 2 --dist worksteal

# The suite on the lowest version of each dependency that pyproject.toml allows.
test-lowest: .venv-lowest/.installed
	.venv-lowest/bin/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The suite, with the fault and property tests in their long form.
stress: .venv/.dev-installed
	PROMPETER_STRESS=1 $(BIN)/pytest -n 2 --dist worksteal --timeout 0

# With the real MLflow, LangChain, pydantic-ai and Langfuse's SDKs, and with a small local model.
test-peers: .venv-peers/.installed .venv-peers-old/.installed .venv-model/.installed $(NODE)/node_modules/.installed
	MLFLOW_DISABLE_TELEMETRY=true .venv-peers/bin/pytest -m peers tests/peers

bench: .venv/.dev-installed
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.server-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[models,server]'
	@touch $@ .venv/.installed

.venv/.dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed .venv/.server-installed

.venv-lowest/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) scripts/lowest_versions.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/pip install --quiet --editable '.[test]' --constraint .venv-lowest/constraints.txt
	@touch $@

.venv-peers/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --editable '.[mlflow,models,postgres,server]' hypothesis pytest pytest-timeout \
		langchain-core langchain-openai langfuse 'pydantic-ai-slim[openai]'
	@touch $@

# An older MLflow, whose databases an import must leave as they are.
.venv-peers-old/.installed:
	$(PYTHON) -m venv .venv-peers-old
	.venv-peers-old/bin/pip install --quiet 'mlflow==3.4.*' 'sqlalchemy<2.1' psycopg2-binary
	@touch $@

# Langfuse's JS SDK, and what generates and checks a TypeScript client.
$(NODE)/node_modules/.installed: $(NODE)/package.json
	cd $(NODE) && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@

# The server for the local model. It takes about 1 GB.
.venv-model/.installed:
	$(PYTHON) -m venv .venv-model
	.venv-model/bin/pip install --quiet 'transformers[serving]' torch==2.13.0
	@touch $@
