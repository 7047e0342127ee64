# Everything is installed into .venv from uv.lock. If uv is not on the PATH, it goes into .tools.
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
BIN := .venv/bin

.PHONY: install postgres kubernetes demo test e2e lint format

install: | $(UV)
	$(UV) sync --locked --extra local

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv

demo: install
	$(BIN)/rescind demo

# The tests start their own PostgreSQL server, from Debian's packages or from conda-forge.
postgres:
	@ls /usr/lib/postgresql/*/bin/initdb .tools/postgres/bin/initdb 2>/dev/null | grep -q . || command -v initdb >/dev/null || \
	if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -q && RUNLEVEL=1 DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends postgresql; \
	elif command -v micromamba >/dev/null; then micromamba create -qy -p $(CURDIR)/.tools/postgres -c conda-forge postgresql; \
	else echo "The tests need PostgreSQL. Install it, or micromamba, and run this again." >&2; exit 1; fi

# And their own Kubernetes control plane, with kubectl and Helm, from conda-forge.
kubernetes: .tools/kubernetes/bin/helm
.tools/kubernetes/bin/helm:
	@command -v micromamba >/dev/null || { echo "The tests need a Kubernetes control plane. Install micromamba, and run this again." >&2; exit 1; }
	micromamba create -qy -p $(CURDIR)/.tools/kubernetes -c conda-forge kubernetes-server kubernetes-client kubernetes-helm etcd

test: install postgres kubernetes
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Needs Docker, kind, kubectl and Helm.
e2e: install
	tests/e2e/story.sh

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
