"""What is given to enroll any models, whether for an audit or for a line-up."""

import random
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import msgspec

from thatsmine.errors import InputError
from thatsmine.model import LogitSource, Rendering
from thatsmine.model.rendering import USUAL
from thatsmine.probes.renderings import SAMPLE, effective
from thatsmine.probes.voice import Voice

# What llama-server gives a file that has no template.
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

Report = Callable[[str, float], object]
"""Told what is being done, and the share of it that is done."""

OpenModel = Callable[[], AbstractContextManager[LogitSource]]


@dataclass(frozen=True)
class Recipe:
    """What decides the probes. Without a seed, a secret one is drawn and its probes are reused."""

    api: str = "chat"
    rendering: Rendering = USUAL
    requests: Sequence[str] = ()
    seed: int | None = None
    seconds: float | None = None
    fresh: bool = False
    cached: bool = True  # if not, no later run can come upon these probes
    final: bool = False  # whether their audits will lack the weights, and so cannot search for more

    def generator(self) -> random.Random:
        return random.Random(secrets.randbits(128) if self.seed is None else self.seed)


@contextmanager
def served_voice(open_model: OpenModel, api: str, rendering: Rendering = USUAL) -> Iterator[Voice]:
    """The model as llama-server would prompt it, even if it has no template."""
    with open_model() as model:
        try:
            model.prompt(SAMPLE, api, rendering)
        except InputError:
            rendering = msgspec.structs.replace(rendering, template=rendering.template or CHATML)
        yield Voice(model, api, effective(model, api, rendering))
