"""The owner's side: GGUF files, their vocabularies, and first-token logits."""

from typing import TYPE_CHECKING

from thatsmine.lazy import lazy_names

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
else:  # so that an audit from a fingerprint never loads llama.cpp
    __getattr__ = lazy_names(
        __name__,
        {
            "copies": ["cached_copy", "quantize"],
            "loader": ["Loader"],
            "loading": ["load_vocabulary"],
            "model": ["Model"],
            "remote": ["RemoteModel"],
            "rendering": ["Rendering"],
            "resolving": ["resolve"],
            "source": ["Computation", "LogitSource"],
            "template": ["ChatTemplate"],
            "vocabulary": ["Vocabulary"],
        },
    )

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
