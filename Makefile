# `make demo` and `make test` do all the set-up, in .venv. The first run compiles llama.cpp.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := CMakeLists.txt pyproject.toml $(shell find cpp -type f)
CORE_TESTS := tests/stats $(patsubst %,tests/model/test_%.py,core_arguments logits vocabulary)

.PHONY: demo test lint sanitize wheel

demo: .venv/installed
	$(BIN)/thatsmine demo

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(filter cpp/%,$(NATIVE))

# Builds the source archive, a wheel from that, and tries the wheel in a new environment.
wheel: .venv/installed-dev
	$(BIN)/pytest -q .ci/test_wheel.py

# Python itself is not sanitized, so the run-times are preloaded and leaks are not looked for.
# Output is not captured at the descriptor, where a report would be lost with the process.
sanitize: build/sanitized/_core.so
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 $(BIN)/pytest -q --capture=sys -p model.sanitized $(CORE_TESTS)

# One translation unit, so that pybind11 is compiled once. Needs GCC on Linux.
build/sanitized/_core.so: $(NATIVE) | .venv/installed-dev
	mkdir -p $(@D)
	$(CXX) -std=c++17 -shared -fPIC -fvisibility=hidden -g1 -D_GLIBCXX_ASSERTIONS \
	  -fsanitize=address,undefined -fno-sanitize-recover=all \
	  -Icpp $$($(BIN)/python -m pybind11 --includes) \
	  $(addprefix -include ,$(filter %.cpp,$(NATIVE))) -x c++ /dev/null -o $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@ .venv/installed
