"""A pytest plugin that swaps in the core that `make sanitize` built, and skips real models."""

import importlib.util
import sys

import thatsmine

_spec = importlib.util.spec_from_file_location("thatsmine._core", "build/sanitized/_core.so")
thatsmine._core = sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(thatsmine._core)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "models" not in item.fixturenames]
