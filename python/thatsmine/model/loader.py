"""Where and how models are run. This module is light, so that `--help` stays quick."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from thatsmine.errors import InputError

if TYPE_CHECKING:
    from thatsmine.model.model import Model
    from thatsmine.model.remote import RemoteModel

MOST_THREADS = 512  # GGML_MAX_N_THREADS
MOST_LOGPROBS = 8192  # more would pass the limit on the size of a reply


@dataclass(frozen=True, kw_only=True)
class Loader:
    """The options that every command with a MODEL shares. docs/models.md describes them.

    Attributes:
        device: `auto`, `cpu`, `gpu`, a back end such as `cuda`, or one device such as `CUDA1`.
        gpu_layers: The layers to put on the GPU. By default, as many as fit.
        threads: CPU threads. By default, one for each core that this process may use.
        logits_url: The owner's own llama-server or vLLM, to compute the logits in place of
            this process.
        logits_model: That server's name for the model. By default, the only one that it lists.
        logits_key_env: The name of the environment variable that holds its key.
        logits_top: How many of each prompt's likeliest tokens to ask it for.
    """

    device: str = "auto"
    gpu_layers: int | None = None
    threads: int | None = None
    logits_url: str | None = field(default=None, repr=False)
    logits_model: str | None = None
    logits_key_env: str | None = field(default=None, repr=False)
    logits_top: int = 2048

    def open(self, model: str | os.PathLike[str]) -> Model | RemoteModel:
        """The model that a path or name stands for. Close it, or use it in a `with` block."""
        from thatsmine.model.resolving import resolve

        name, path = resolve(model)
        if self.logits_url is None:
            from thatsmine.model.model import Model

            return Model(
                path,
                name=name,
                device=self.device,
                gpu_layers=self.gpu_layers,
                threads=self.threads,
            )

        from thatsmine.model.remote import RemoteModel

        return RemoteModel(
            path,
            self.logits_url,
            name=name,
            served_name=self.logits_model,
            api_key_env=self.logits_key_env,
            top=self.logits_top,
        )

    def local(self) -> Self:
        """The same choices without the server, which runs only the owner's model."""
        return replace(self, logits_url=None, logits_model=None, logits_key_env=None)

    def __post_init__(self) -> None:
        if self.threads is not None and not 1 <= self.threads <= MOST_THREADS:
            raise InputError(f"--threads must be from 1 to {MOST_THREADS}.")
        if self.gpu_layers is not None and not 0 <= self.gpu_layers < 2**31:
            raise InputError("--gpu-layers must be a count of layers; leave it out for all.")
        if self.gpu_layers and self.device.lower() == "cpu":
            raise InputError("--gpu-layers contradicts --device cpu; remove one.")
        if not 1 <= self.logits_top <= MOST_LOGPROBS:
            raise InputError(f"--logits-top must be from 1 to {MOST_LOGPROBS}.")
        if self.logits_url is None and (self.logits_model or self.logits_key_env):
            raise InputError("--logits-model and --logits-key-env need --logits-url; add it.")
