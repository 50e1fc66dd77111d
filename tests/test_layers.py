"""Imports point one way. docs/architecture.md says what each layer is for."""

import ast
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "python" / "thatsmine"

# A name may import from the lines above its own, and from no other.
LAYERS = [
    "_core arrays errors files interval lazy methods text turns",
    "cache connection draws offsets options",
    "suspect",
    "model",
    "probes",
    "fingerprint procedure",
    "enrolling evidence simulate",
    "paper verdict",
    "auditing identifying",
    "report",
    "record",
    "running",
    "library",
    "benchmarking demo",
    "cli",
    "__init__ __main__",
]
HEIGHTS = {name: height for height, layer in enumerate(LAYERS) for name in layer.split()}


def imported_parts(path):
    """The package's own parts that a file imports, at its top or within a function."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "thatsmine" and name[1:])


def test_imports_point_to_lower_layers():
    backward = set()
    for path in SOURCE.rglob("*.py"):
        file = path.relative_to(SOURCE)
        own = file.parts[0].removesuffix(".py")
        others = set(imported_parts(path)) - {own}
        backward |= {(file.as_posix(), part) for part in others if HEIGHTS[part] >= HEIGHTS[own]}
    # A result that is printed has to reach the code that words it.
    assert backward == {("verdict/result.py", "report")}
