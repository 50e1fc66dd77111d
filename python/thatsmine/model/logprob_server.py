"""The client for the owner's own server: token ids in, the likeliest next tokens out.

llama-server and vLLM both take token ids on /v1/completions, and by default report
log-probabilities from before any sampler. They differ in the shape of the reply.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Coroutine, Generator, Iterable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from thatsmine.connection import Connection
from thatsmine.errors import InputError
from thatsmine.model.logprob_replies import Completion, Listed, Listing
from thatsmine.model.vocabulary import Vocabulary
from thatsmine.suspect.address import Address
from thatsmine.suspect.failures import Denied, Failure, Faulted, Garbled, Refused, Unavailable
from thatsmine.suspect.transport import Transport

_IN_FLIGHT = 32
_ATTEMPTS = 6
_TIMEOUT = 300.0  # seconds in which no request at all is answered
_USUAL_ADVICE = "Check that --logits-url is a running llama-server or vLLM."
_ADVICE: dict[type[Failure], str] = {
    Denied: "Put a valid key in an environment variable and pass --logits-key-env NAME.",
    Refused: "If it is vLLM, start it with a --max-logprobs of at least --logits-top.",
}

T = TypeVar("T")


class Top(NamedTuple):
    """A prompt's likeliest next tokens, likeliest first."""

    ids: NDArray[np.int32]
    logprobs: NDArray[np.float32]
    build: str | None


class LogprobServer:
    """Its calls block. They run on a loop of its own, so they also work inside a running one."""

    def __init__(self, url: str, api_key_env: str | None, vocabulary: Vocabulary, top: int) -> None:
        try:
            self._address = Address(
                Connection(base_url=url, api="completions", api_key_env=api_key_env)
            )
        except InputError as error:
            raise InputError(f"Cannot use --logits-url or --logits-key-env. {error}") from None
        self._vocabulary = vocabulary
        self._fields: dict[str, Any] = {
            "max_tokens": 1,
            "temperature": 0,
            "logprobs": top,
            "return_tokens_as_token_ids": True,  # vLLM's; llama-server always gives ids
        }
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._transport = self._start(self._connect()).result()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._start(self._disconnect()).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def choose_model(self, name: str | None) -> Listed:
        """Settle which of the server's models is meant."""
        listed = self._start(self._fetch("models", None, Listing)).result().data
        found = [model for model in listed if name is None or name in (model.id, *model.aliases)]
        if len(found) != 1:
            choices = ", ".join(self._address.quote(model.id) for model in listed) or "nothing"
            raise InputError(f"{self._address.base} serves {choices}; name one in --logits-model.")
        self._fields["model"] = found[0].id
        if found[0].owned_by == "llamacpp":
            # It fails, or reports nothing, if it samples part of a character. So it is made to
            # sample a word, which leaves its log-probabilities as they were. A late one also
            # tells vocabularies apart.
            words = [n for n, piece in enumerate(self._vocabulary.pieces) if _is_word(piece)]
            self._fields["logit_bias"] = dict.fromkeys(words[-1:], 100)
        return found[0]

    def tops(self, prompts: Iterable[Sequence[int]]) -> Generator[Top, None, None]:
        """The answer to each prompt, in order. Closing the generator cancels what is in flight."""
        waiting: deque[Future[Top]] = deque()
        try:
            for prompt in prompts:
                waiting.append(self._start(self._top(prompt)))
                if len(waiting) == _IN_FLIGHT:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()

    async def _top(self, prompt: Sequence[int]) -> Top:
        reply = await self._fetch("completions", self._fields | {"prompt": prompt}, Completion)
        return self._checked(reply, len(prompt))

    def _checked(self, reply: Completion, prompt_tokens: int) -> Top:
        sampled, logprobs = reply.sampled(), reply.logprobs()
        if sampled is None or not logprobs:
            raise self._error(Garbled("gives no log-probabilities by token id"))
        if reply.usage.prompt_tokens != prompt_tokens:
            raise self._error(Garbled("does not run the tokens that it is sent as they are"))
        pieces = self._vocabulary.pieces
        if max(sampled, *logprobs) >= len(pieces) or _differ(pieces[sampled], reply.text()):
            raise InputError(
                f"The model at {self._address.base} has another vocabulary than MODEL; give the "
                "GGUF file of the model that it serves."
            )
        ids = np.fromiter(logprobs, np.int32)
        values = np.fromiter(logprobs.values(), np.float32)
        order = np.lexsort((ids, -values))
        return Top(ids[order], values[order], reply.system_fingerprint)

    async def _fetch(self, route: str, fields: dict[str, Any] | None, shape: type[T]) -> T:
        body = None if fields is None else msgspec.json.encode(fields)
        failures = 0
        while True:
            try:
                return _decoded((await self._transport.fetch(route, body)).good_text(), shape)
            except Failure as failure:
                failures += 1
                # The listing is the first request, and a wrong URL should fail at once.
                may_pass = body is not None and isinstance(failure, Unavailable | Faulted)
                if not may_pass or failures == _ATTEMPTS:
                    raise self._error(failure) from None
                await asyncio.sleep(failure.retry_after or failure.wait(failures))

    def _error(self, failure: Failure) -> Exception:
        return self._address.error(failure, _ADVICE.get(type(failure), _USUAL_ADVICE))

    async def _connect(self) -> Transport:
        return Transport(self._address, trusted=True, timeout=_TIMEOUT)

    async def _disconnect(self) -> None:
        pending = asyncio.all_tasks() - {asyncio.current_task()}
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)
        await self._transport.close()

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)


def _decoded(text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Garbled("does not answer as llama-server and vLLM do", str(error)) from None


def _differ(piece: bytes, text: str) -> bool:
    """Only words are compared: servers trim spaces, and show other tokens in their own ways."""
    return _is_word(piece) and piece.decode().strip() != text.strip()


def _is_word(piece: bytes) -> bool:
    return piece.strip().isalnum()
