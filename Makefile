# Everything is installed into .venv from uv.lock. If uv is not on the PATH, it goes into .tools.
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
BIN := .venv/bin

.PHONY: install demo test lint format

install: | $(UV)
	$(UV) sync --locked --extra local

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv

demo: install
	$(BIN)/rescind demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
