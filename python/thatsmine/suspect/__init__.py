"""The client that draws first tokens from a suspect endpoint. It knows no statistics."""

from typing import TYPE_CHECKING

from thatsmine.lazy import lazy_names

if TYPE_CHECKING:
    from thatsmine.suspect.endpoint import Endpoint
else:  # so that checking a record does not load aiohttp
    __getattr__ = lazy_names(__name__, {"endpoint": ["Endpoint"]})

__all__ = ["Endpoint"]
