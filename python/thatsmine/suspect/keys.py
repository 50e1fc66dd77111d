"""Which key a host may see: the one that the user names, or its own vendor's."""

import os
from contextlib import suppress

from yarl import URL

from thatsmine.connection import is_variable_name
from thatsmine.errors import InputError

_HOMES = {
    "OPENAI_API_KEY": "https://api.openai.com",
    "OPENROUTER_API_KEY": "https://openrouter.ai",
    "ANTHROPIC_API_KEY": "https://api.anthropic.com",
    "GOOGLE_API_KEY": "https://generativelanguage.googleapis.com",
    "GEMINI_API_KEY": "https://generativelanguage.googleapis.com",
    "OLLAMA_API_KEY": "https://ollama.com",
}


def key_for(url: URL, variable: str | None) -> str | None:
    if variable is not None:
        return _read(variable)
    homes = [*_HOMES.items(), ("OPENAI_API_KEY", os.environ.get("OPENAI_BASE_URL", ""))]
    ambient = (name for name, home in homes if os.environ.get(name) and _is_at(url, home))
    return next(map(_read, ambient), None)


def _is_at(url: URL, home: str) -> bool:
    with suppress(ValueError):
        other = URL(home.strip())
        return (url.scheme, url.host, url.port) == (other.scheme, other.host, other.port)
    return False


def _read(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    name = variable if is_variable_name(variable) else "that --api-key-env names"
    if not key:
        raise InputError(f"The environment variable {name} is not set. Export the key in it.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The environment variable {name} holds more than a key. Set it again.")
    return key
