"""Templates in which every value stays text."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from thatsmine.text import printable

LONGEST_VALUE = 200_000  # a command can hold a whole chat template


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def style_and_policy() -> tuple[Markup, str]:
    """The style sheet, and a Content-Security-Policy that allows it and nothing else."""
    style = (files(__package__) / "templates" / "report.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return Markup(style), policy


def _visible(value: object) -> object:
    """Autoescaping leaves control characters and direction overrides as they are."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value), LONGEST_VALUE) if is_text else value


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    lstrip_blocks=True,
)
