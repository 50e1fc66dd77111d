"""From the body of a good reply to its draws. The same code reads a live reply and a record."""

import math
import re
from collections.abc import Sequence
from enum import Enum

import msgspec

from thatsmine.connection import Connection
from thatsmine.suspect.dialects import DIALECTS, Choice, Parsed, Work
from thatsmine.suspect.failures import Faulted
from thatsmine.suspect.streams import FirstChunk

LONGEST_TEXT = 100  # characters kept of a longer reply
LONGEST_BACKEND = 100
LEAST_LOGPROB = -9999.0  # OpenAI's and vLLM's stand-in for minus infinity
MOST_TOKENS = 2**31

_TWO_WORDS = re.compile(r"\w\W?\s+\w")  # more than one token, even if the host counts none
# llama-server repeats a prefill in its reply, and also a template's if it parses no reasoning.
_EMPTY_THOUGHTS = re.compile(r"\A(<think>\s*</think>\n{0,2})+")


class Unusable(Enum):
    """Why a draw shows no single clean token. Each value completes "In these draws, ..."."""

    MISSING = "the reply had no text"
    EMPTY = "the text was empty"
    ENDED = "the reply ended before any text"
    BROKEN = "the text was part of a character"
    REASONING = "the model was reasoning instead of answering"
    FAILED = "the request failed"


Outcome = str | Unusable


class Reply(msgspec.Struct, frozen=True, gc=False):
    """One outcome for each choice that came back: at least one, in the host's numbering."""

    outcomes: Sequence[Outcome]
    prompt_tokens: int | None = None
    longer: bool = False
    backend: str = ""
    logprobs: dict[str, float] | None = None
    work: Work | None = None
    model: str = ""


NO_REPLY = Reply(())


class Reader:
    def __init__(self, connection: Connection) -> None:
        self._dialect = DIALECTS[connection.api]
        self._streamed = connection.first_token == "stream"
        self._chat = connection.prompt_kind == "chat"

    def read(self, body: str, longer: bool) -> Reply:
        """`longer` says that texts may run on; the reply itself can show that too.

        Raises a `Failure` if the reply holds no draw.
        """
        parsed = self._parse(body)
        if not parsed.choices:
            raise Faulted("sent an empty list of choices")
        extra_tokens = (parsed.output_tokens or 0) - len(parsed.choices)
        outcomes = [self._outcome(choice, parsed) for choice in parsed.choices]
        if not longer and 0 < extra_tokens <= 3:
            outcomes = [_unless_completed(outcome) for outcome in outcomes]
        for text in outcomes:
            if isinstance(text, str) and (extra_tokens > 0 or _TWO_WORDS.search(text)):
                longer = True
        tokens = parsed.prompt_tokens or 0  # gateways report 0 for "unknown"
        return Reply(
            [_whole_characters(outcome, longer) for outcome in outcomes],
            tokens if 0 < tokens < MOST_TOKENS else None,
            longer,
            parsed.backend[:LONGEST_BACKEND],
            _logprobs(parsed.choices[0]) if parsed.choices[0].likely else None,
            parsed.work,
            parsed.model[:LONGEST_BACKEND],
        )

    def _parse(self, body: str) -> Parsed:
        if not self._streamed:
            return self._dialect.parse_reply(body)
        stream = FirstChunk(self._dialect)
        stream.feed(body.encode())
        return stream.parsed()

    def _outcome(self, choice: Choice, parsed: Parsed) -> Outcome:
        text = choice.text
        if choice.reasoning or parsed.reasoning_tokens:
            return Unusable.REASONING
        if text is None:
            return Unusable.MISSING
        if self._chat and text.startswith("<think>"):
            text = _EMPTY_THOUGHTS.sub("", text)
            if text.startswith("<think>"):
                return Unusable.REASONING
        if not text:
            return Unusable.ENDED if choice.ended else Unusable.EMPTY
        return text


def texts_and_causes(outcomes: Sequence[Outcome]) -> tuple[tuple[str | None, ...], tuple[str, ...]]:
    """Outcomes as an `Exchange` holds them."""
    texts = tuple([outcome if isinstance(outcome, str) else None for outcome in outcomes])
    if None not in texts:
        return texts, ()
    return texts, tuple(outcome.value for outcome in outcomes if isinstance(outcome, Unusable))


def _unless_completed(outcome: Outcome) -> Outcome:
    """llama-cpp-python goes up to three tokens past its limit, to complete a character."""
    completed = isinstance(outcome, str) and not outcome[-1].isascii()
    return Unusable.BROKEN if completed else outcome


def _whole_characters(outcome: Outcome, longer: bool) -> Outcome:
    if isinstance(outcome, Unusable):
        return outcome
    if longer:  # a broken character further on takes nothing from the beginning
        return outcome[:LONGEST_TEXT].partition("\ufffd")[0] or Unusable.BROKEN
    return Unusable.BROKEN if "\ufffd" in outcome else outcome


def _logprobs(choice: Choice) -> dict[str, float] | None:
    """Finite numbers for texts that can be told apart. Tokens that show alike are added up."""
    found: dict[str, float] = {}
    for likely in choice.likely:
        text, logprob = likely.token, likely.logprob
        if text and "\ufffd" not in text and logprob is not None and LEAST_LOGPROB < logprob < 1:
            low, high = sorted((found.get(text, -math.inf), logprob))
            found[text] = high + math.log1p(math.exp(low - high))
    return found or None
