"""The client that draws first tokens from a suspect endpoint. It knows no statistics."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thatsmine.suspect.endpoint import Endpoint

__all__ = ["Endpoint"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that checking a record does not load aiohttp.
    if name != "Endpoint":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from thatsmine.suspect.endpoint import Endpoint

    return Endpoint
