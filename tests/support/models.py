"""Small real models and their quantized copies, kept in the user's cache between runs."""

from support.gpt2 import convert_gpt2
from support.olmo import convert_olmo
from thatsmine.model import quantize
from thatsmine.model.checkpoints import fetch_gguf
from thatsmine.model.convert import convert_llama

SOURCES = {
    "135m": ("HuggingFaceTB/SmolLM2-135M-Instruct", convert_llama),
    "135m-base": ("HuggingFaceTB/SmolLM2-135M", convert_llama),
    "135m-v1": ("HuggingFaceTB/SmolLM-135M-Instruct", convert_llama),
    "360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", convert_llama),
    "gpt2": ("openai-community/gpt2", convert_gpt2),
    "distilgpt2": ("distilbert/distilgpt2", convert_gpt2),
    # Only the studies in bench/ download these.
    "1.7b": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", convert_llama),
    "olmo": ("allenai/OLMo-2-0425-1B-Instruct", convert_olmo),
}


def path(name, quant=None):
    """The GGUF file of the model `name`: F16, or a copy of the kind `quant`, such as "Q4_K_M".

    "Q2_K-from-Q8_0" is a copy of a copy.
    """
    source = fetch_gguf(*SOURCES[name])
    if quant in (None, "F16"):
        return source
    copy = source.with_name(source.name.replace("F16", quant))
    if not copy.exists():
        kind, _, parent = quant.partition("-from-")
        quantize(path(name, parent or None), kind, copy)
    return copy
