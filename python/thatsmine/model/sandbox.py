"""Jinja as chat templates expect it, with bounds on the work that one may cause.

Jinja's own sandbox keeps a template away from Python, but lets it loop or grow without end.
Sizes are checked one value at a time, which stops runaway templates, not every crafted one.
"""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from jinja2 import TemplateError, Undefined, nodes, pass_context
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

_MAX_STEPS = 20_000  # turns of loops, and calls, in one rendering
_MAX_SIZE = 1 << 20  # characters of a string, items of a list, bits of a number
_STEPS = "steps taken"  # not an identifier, so a template cannot rebind it


class BoundedTemplate:
    def __init__(self, source: str) -> None:
        sandbox = _Sandbox()
        tree = _AddMeters().visit(sandbox.parse(source)).set_environment(sandbox)
        self._template = sandbox.from_string(tree)

    def render(self, variables: dict[str, Any]) -> str:
        parts, size = [], 0
        for part in self._template.generate({**variables, _STEPS: itertools.count()}):
            size += len(part)
            _check_size(size)
            parts.append(part)
        return "".join(parts)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**"})

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
        )
        self.globals.pop("lipsum")
        self.globals["raise_exception"] = _raise_exception
        self.filters.update(tojson=_to_json, metered=_metered, bounded=_bounded)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _take_step(context)
        return _bounded(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "+" and (isinstance(left, str) or isinstance(right, str)):
            left, right = _blank_if_absent(left), _blank_if_absent(right)
        elif operator == "**":
            _check_size(_size(left) * right)
        elif operator == "*":
            for repeated, times in ((left, right), (right, left)):
                if isinstance(times, int) and not isinstance(repeated, int | float):
                    _check_size(_size(repeated) * times)
        return _bounded(super().call_binop(context, operator, left, right))


class _AddMeters(NodeTransformer):
    """Counts the turns of every loop, and sizes up what `~` and filters make."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _filtered(node.iter, "metered")
        if isinstance(node, nodes.Concat | nodes.Filter):
            return _filtered(node, "bounded")
        return node


class _GenerationTag(Extension):
    """Transformers marks text to train on with {% generation %}, which renders as its body."""

    tags = {"generation"}  # noqa: RUF012 (Jinja declares it so)

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


@pass_context
def _metered(context: Context, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _take_step(context)
        yield item


def _take_step(context: Context) -> None:
    if next(context[_STEPS]) > _MAX_STEPS:
        raise TemplateError(f"it is still running after {_MAX_STEPS} steps")


def _blank_if_absent(value: Any) -> Any:
    """llama.cpp's Jinja lets a template add what it was not given to a string."""
    return "" if value is None or isinstance(value, Undefined) else value


def _bounded(value: Any) -> Any:
    _check_size(_size(value))
    return value


def _size(value: Any) -> int:
    if isinstance(value, int):
        return value.bit_length()
    return len(value) if isinstance(value, str | list | tuple) else 0


def _check_size(size: float) -> None:
    if size > _MAX_SIZE:
        raise TemplateError("it builds a value that is too large")


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes HTML and sorts keys; the one in servers does neither."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)
