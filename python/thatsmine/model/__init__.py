"""The owner's side: GGUF files, their vocabularies, and first-token logits."""

from importlib import import_module
from typing import TYPE_CHECKING

from thatsmine.model.rendering import Rendering
from thatsmine.model.source import Computation, LogitSource

if TYPE_CHECKING:
    from thatsmine.model.copies import cached_copy, quantize
    from thatsmine.model.loading import load_vocabulary
    from thatsmine.model.model import Model
    from thatsmine.model.template import ChatTemplate
    from thatsmine.model.vocabulary import Vocabulary

__all__ = [
    "ChatTemplate",
    "Computation",
    "LogitSource",
    "Model",
    "Rendering",
    "Vocabulary",
    "cached_copy",
    "load_vocabulary",
    "quantize",
]

# Loaded on first use, so that an audit from a fingerprint never loads llama.cpp.
_HOMES = {
    "ChatTemplate": "template",
    "Model": "model",
    "Vocabulary": "vocabulary",
    "cached_copy": "copies",
    "load_vocabulary": "loading",
    "quantize": "copies",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
