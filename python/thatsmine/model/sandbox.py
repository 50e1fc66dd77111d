"""Jinja as chat templates expect it, with bounds on the work that one may cause.

Jinja's own sandbox keeps a template away from Python, but lets it loop or grow without end.
"""

import json
from collections.abc import Iterable, Iterator, Sized
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SecurityError
from jinja2.visitor import NodeTransformer


class TemplateSandbox(ImmutableSandboxedEnvironment):
    def __init__(self) -> None:
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols])

    def compile_bounded(self, source: str) -> jinja2.Template:
        return self.from_string(source)
