"""The APIs that the client speaks. To add one, list it here and in `methods.PROMPT_KINDS`."""

from thatsmine.suspect.dialects.anthropic import Anthropic
from thatsmine.suspect.dialects.base import Choice, Dialect, Json, Parsed, Request, Style, Work
from thatsmine.suspect.dialects.gemini import Gemini
from thatsmine.suspect.dialects.llama_server import LlamaServer
from thatsmine.suspect.dialects.ollama import OllamaChat, OllamaRaw
from thatsmine.suspect.dialects.openai import Chat, Completions
from thatsmine.suspect.dialects.responses import Responses

DIALECTS: dict[str, Dialect] = {
    "chat": Chat(),
    "completions": Completions(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "llama-server": LlamaServer(),
    "ollama": OllamaChat(),
    "ollama-raw": OllamaRaw(),
}

__all__ = ["DIALECTS", "Choice", "Dialect", "Json", "Parsed", "Request", "Style", "Work"]
