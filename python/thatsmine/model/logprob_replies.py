"""The parts of llama-server's and vLLM's replies that hold logits."""

from typing import Annotated

import msgspec

_VLLM_PREFIX = "token_id:"
_VLLM_FLOOR = -9999.0  # stands for -inf there, as the lowest float does in llama-server

_Id = Annotated[int, msgspec.Meta(ge=0)]
_VllmToken = Annotated[str, msgspec.Meta(pattern=f"^{_VLLM_PREFIX}[0-9]{{1,9}}$")]


class Listed(msgspec.Struct):
    id: str
    owned_by: str = "server"
    aliases: list[str] = []


class Listing(msgspec.Struct):
    data: list[Listed]


class _LlamaEntry(msgspec.Struct):
    id: _Id
    logprob: float


class _LlamaToken(msgspec.Struct):
    id: _Id
    top_logprobs: list[_LlamaEntry]


class _Logprobs(msgspec.Struct):
    content: list[_LlamaToken] = []
    tokens: list[_VllmToken] = []
    top_logprobs: list[dict[_VllmToken, float]] = []


class _Choice(msgspec.Struct):
    text: str
    logprobs: _Logprobs | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int


class Completion(msgspec.Struct):
    choices: tuple[_Choice]
    usage: _Usage
    system_fingerprint: str | None = None

    def text(self) -> str:
        return self.choices[0].text

    def sampled(self) -> int | None:
        found = self.choices[0].logprobs or _Logprobs()
        if found.content:
            return found.content[0].id
        return _vllm_id(found.tokens[0]) if found.tokens else None

    def logprobs(self) -> dict[int, float]:
        """The first position's, by token id. One that has underflowed is left out."""
        found = self.choices[0].logprobs or _Logprobs()
        pairs = [(e.id, e.logprob) for token in found.content[:1] for e in token.top_logprobs]
        pairs += [(_vllm_id(key), top[key]) for top in found.top_logprobs[:1] for key in top]
        return {token: logprob for token, logprob in pairs if logprob > _VLLM_FLOOR}


def _vllm_id(token: str) -> int:
    return int(token.removeprefix(_VLLM_PREFIX))
