"""The owner's side: GGUF files, their vocabularies, and first-token logits."""

from thatsmine.model.loading import load_vocabulary
from thatsmine.model.model import Model
from thatsmine.model.quantize import cached_copy, quantize
from thatsmine.model.template import ChatTemplate
from thatsmine.model.vocabulary import Vocabulary

__all__ = ["ChatTemplate", "Model", "Vocabulary", "cached_copy", "load_vocabulary", "quantize"]
