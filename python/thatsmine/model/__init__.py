"""The owner's side: GGUF files, their vocabularies, and first-token logits."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thatsmine.model.copies import cached_copy, quantize
    from thatsmine.model.loader import Loader
    from thatsmine.model.loading import load_vocabulary
    from thatsmine.model.model import Model
    from thatsmine.model.remote import RemoteModel
    from thatsmine.model.rendering import Rendering
    from thatsmine.model.resolving import resolve
    from thatsmine.model.source import Computation, LogitSource
    from thatsmine.model.template import ChatTemplate
    from thatsmine.model.vocabulary import Vocabulary

__all__ = [
    "ChatTemplate",
    "Computation",
    "Loader",
    "LogitSource",
    "Model",
    "RemoteModel",
    "Rendering",
    "Vocabulary",
    "cached_copy",
    "load_vocabulary",
    "quantize",
    "resolve",
]

# Loaded on first use, so that an audit from a fingerprint never loads llama.cpp.
_HOMES = {
    "ChatTemplate": "template",
    "Computation": "source",
    "Loader": "loader",
    "LogitSource": "source",
    "Model": "model",
    "RemoteModel": "remote",
    "Rendering": "rendering",
    "Vocabulary": "vocabulary",
    "cached_copy": "copies",
    "load_vocabulary": "loading",
    "quantize": "copies",
    "resolve": "resolving",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
