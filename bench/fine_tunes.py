"""Fine-tunes and merges of SmolLM2-135M-Instruct, as GGUF files for bench/stage.py to serve.

    pip install torch transformers peft
    PYTHONPATH=tests python bench/fine_tunes.py FOLDER

They learn to explain Python's standard library, from its docstrings. Home-made fine-tunes are
gentler than many published ones, so the real pair of base and instruct models is served too.
"""

import importlib
import inspect
import random
import shutil
import sys
import tempfile
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from support.models import SOURCES
from thatsmine.model.checkpoints import download_checkpoint
from thatsmine.model.convert import CHECKPOINT_FILES, convert_llama

INSTRUCT, BASE = (download_checkpoint(SOURCES[name][0]) for name in ("135m", "135m-base"))
MODULES = ("os", "statistics", "argparse", "logging", "decimal", "inspect", "ssl")
TOKENS = 96  # in a step, which is one conversation
# The learning rate, and the steps after which a file is written.
RUNS = {"lora": (3e-4, (15, 60)), "full": (2e-5, (15, 60)), "hard": (3e-4, (15, 60))}
BASE_SHARES = (25, 50, 75)


def loaded(checkpoint):
    return AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)


def conversations():
    tokenizer = AutoTokenizer.from_pretrained(INSTRUCT)
    found = [
        (f"What does {module}.{name} do?", text)
        for module in MODULES
        for name, member in vars(importlib.import_module(module)).items()
        if callable(member) and len(text := inspect.getdoc(member) or "") > 120
    ]
    for asked, told in random.Random(0).sample(found, len(found)):
        messages = [{"role": "user", "content": asked}, {"role": "assistant", "content": told}]
        text = tokenizer.apply_chat_template(messages, tokenize=False)
        yield tokenizer(text, return_tensors="pt").input_ids[:, :TOKENS]


def write(tensors, folder, name):
    with tempfile.TemporaryDirectory() as scratch:
        for file in set(CHECKPOINT_FILES) - {"model.safetensors"}:
            shutil.copy(INSTRUCT / file, scratch)
        untied = {key: value for key, value in tensors.items() if key != "lm_head.weight"}
        save_file(untied, Path(scratch, "model.safetensors"))
        convert_llama(Path(scratch), folder / f"{name}.gguf", name)


def weights_of(model):
    """With any LoRA merged in."""
    if not hasattr(model, "merge_adapter"):
        return model.state_dict()
    model.merge_adapter()
    own = model.get_base_model().state_dict().items()
    merged = {k.replace(".base_layer", ""): v.clone() for k, v in own if "lora_" not in k}
    model.unmerge_adapter()
    return merged


def tune(folder, kind, rate, stops):
    torch.manual_seed(0)
    model = loaded(INSTRUCT)
    if kind == "lora":
        model = get_peft_model(model, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
    trained = [weights for weights in model.parameters() if weights.requires_grad]
    optimizer = torch.optim.AdamW(trained, rate, fused=True)
    for step, tokens in zip(range(1, max(stops) + 1), conversations(), strict=False):
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if step in stops:
            write(weights_of(model), folder, f"{kind}-{step}")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    instruct, base = loaded(INSTRUCT).state_dict(), loaded(BASE).state_dict()
    for share in BASE_SHARES:
        merged = {key: torch.lerp(instruct[key], base[key], share / 100) for key in instruct}
        write(merged, folder, f"merge-{share}")
    for kind, (rate, stops) in RUNS.items():
        tune(folder, kind, rate, stops)
