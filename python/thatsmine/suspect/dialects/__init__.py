"""The APIs that the client speaks. To add one, implement `Dialect` and list it here."""

from thatsmine.suspect.dialects.base import Dialect, Reply, Request, Unusable
from thatsmine.suspect.dialects.openai import Chat, Completions

DIALECTS: dict[str, Dialect] = {"chat": Chat(), "completions": Completions()}

__all__ = ["DIALECTS", "Dialect", "Reply", "Request", "Unusable"]
