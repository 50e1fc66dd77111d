"""The client that draws first tokens from a suspect endpoint. It knows no statistics."""

from thatsmine.suspect.endpoint import Endpoint

__all__ = ["Endpoint"]
