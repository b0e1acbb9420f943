PYTHON ?= python3
BIN := .venv/bin
STUBS ?= .

.PHONY: demo test lint tools proto bench

demo: .venv/installed
	$(BIN)/orbweave demo

test: lint tools
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/pytest -n 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The real servers and clients that some tests use. Without them, those tests are skipped (in CI they fail).
tools:
	@[ -x .tools/bin/weed ] || ! command -v micromamba >/dev/null || \
		micromamba create -q -y -p "$(CURDIR)/.tools" -c conda-forge grpcurl seaweedfs

# The descriptor set keeps the comments, for `grpcurl describe`.
proto:
	$(BIN)/python -m grpc_tools.protoc -Icrawler/wire=proto --python_out=$(STUBS) --pyi_out=$(STUBS) proto/*.proto
	$(BIN)/python -m grpc_tools.protoc -Icrawler/wire=proto --include_source_info \
		--descriptor_set_out=$(STUBS)/crawler/wire/admin.binpb proto/admin.proto

bench: .venv/installed
	$(BIN)/python -m tests.bench $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
