"""The fields of a request, and which of them a host takes, learned from the first real requests."""

import random
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from thatsmine.connection import Connection
from thatsmine.suspect.dialects import Dialect, Json, Request, Style
from thatsmine.suspect.thinking import ThinkingPolicy
from thatsmine.turns import Prompt

LONGER_REPLY = 16  # tokens; the least that OpenAI's Responses API and its gateways accept
LONGEST_REPLY = 256  # the highest minimum that is met
MANY_LOGPROBS, FEW_LOGPROBS = 20, 5  # the most on most servers; on TGI and OpenAI's completions

_NAMES_LIMIT = re.compile(r"max_?[a-z_]*tokens|n(um)?_predict")
_NAMES_MINIMUM = re.compile(
    r"(at least|>=|\\u003e=|greater than or equal to|minimum[a-z ]*:?|between) ?(\d{1,9})"
)
_SAYS_TOO_LONG = re.compile(r"the (available )?context|context[ _](size|length|window)")
_SAYS_TOO_LOW = re.compile(r"too (low|small)|below|greater than|higher")


class Fields:
    """`version` changes with the fields, so that one cause is not adapted to twice."""

    def __init__(
        self, connection: Connection, dialect: Dialect, model: str, thinking: ThinkingPolicy
    ) -> None:
        stream = connection.first_token == "stream"
        self.style = self._first = Style(
            model,
            dialect.limit_fields[:1],
            LONGER_REPLY if connection.first_token == "atomic" else 1,
            stream,
            stream,
            MANY_LOGPROBS if connection.logprobs else 0,
            fresh=dialect.freshness[0],
        )
        self._dialect = dialect
        self._thinking = thinking
        self._added = dict(connection.body)
        if connection.provider:
            pin = {"only": [connection.provider], "allow_fallbacks": False}
            self._added = _merged(self._added, {"provider": pin})
        self._answered = False
        self._limit_ignored = False
        self._before_all_limits: Style | None = None  # to go back to, until they have worked
        self._random = random.Random()  # seeded by the system

    @property
    def longer(self) -> bool:
        return self.style.limit > 1 or self._limit_ignored

    @property
    def version(self) -> tuple[Style, int]:
        return self.style, self._thinking.attempt

    @property
    def findings(self) -> list[str]:
        style, first = self.style, self._first
        sentences = {
            f"The host wants `{style.limit_fields[-1]}` for the token limit.": (
                style.limit_fields != first.limit_fields and not self._limit_ignored
            ),
            f"The host refuses a limit of one token, so each draw costs up to {style.limit}.": (
                style.limit != first.limit
            ),
            "The host ignores the token limit, so each draw costs a longer reply.": (
                self._limit_ignored
            ),
            "The host refuses `seed`, so none is sent.": first.fresh == "seed" != style.fresh,
            f"The host lists the {style.logprobs} likeliest tokens at most.": (
                style.logprobs != first.logprobs
            ),
        }
        return [sentence for sentence, holds in sentences.items() if holds]

    def encode(self, prompt: Prompt, n: int, system: str | None) -> bytes:
        # A fresh seed overrides a fixed one on the server, and defeats caches of whole requests.
        # It is random because servers seed choice i with seed + i.
        request = Request(self.style, prompt, n, self._random.getrandbits(31))
        body = self._dialect.message_fields(prompt, self._thinking.state == "prefilled", system)
        body |= self._dialect.other_fields(request)
        if self._added or self._thinking.fields:
            body = _merged(_merged(body, self._thinking.fields), self._added)
        return msgspec.json.encode(body)

    def answered(self, longer: bool) -> None:
        """Learn from a reply to the present fields, which may have run past the limit."""
        self._answered = True
        self._before_all_limits = None
        if longer and not self.longer:
            if self.style.limit_fields == self._dialect.limit_fields:
                self._limit_ignored = True
            else:
                self._before_all_limits = self.style
                self.style = self.style._replace(limit_fields=self._dialect.limit_fields)

    def refused(self, said: str) -> bool:
        """Change something after a refusal of the present fields, if anything is left to try."""
        if self._before_all_limits:
            self.style, self._before_all_limits = self._before_all_limits, None
            self._limit_ignored = True
            return True
        said = said.lower()
        if _SAYS_TOO_LONG.search(said):  # such a refusal may mention the token limit too
            return False
        # A gateway may meet a provider with a higher minimum at any time.
        changed = self._with_least_limit(said) or (not self._answered and self._as_told(said))
        if not changed and self._thinking.refused():
            return True
        changed = changed or (not self._answered and self._by_guess())
        self.style = changed or self.style
        return bool(changed)

    def _with_least_limit(self, said: str) -> Style | None:
        if not _NAMES_LIMIT.search(said):
            return None
        named = _NAMES_MINIMUM.search(said)
        least = int(named[2]) if named else LONGER_REPLY if _SAYS_TOO_LOW.search(said) else 0
        return (
            self.style._replace(limit=least) if self.style.limit < least <= LONGEST_REPLY else None
        )

    def _as_told(self, said: str) -> Style | None:
        style = self.style
        wanted = tuple(name for name in self._dialect.limit_fields[1:] if name in said)
        if wanted and style.limit_fields == self._first.limit_fields:
            return style._replace(limit_fields=wanted)
        if "logprobs" in said and style.logprobs > FEW_LOGPROBS:
            return style._replace(logprobs=FEW_LOGPROBS)
        if "stream_options" in said and style.stream_usage:
            return style._replace(stream_usage=False)
        return self._less_fresh() if "seed" in said and style.fresh == "seed" else None

    def _by_guess(self) -> Style | None:
        """Many refusals name no field. Each guess gives back what the one before took in vain."""
        style, first = self.style, self._first
        if style.fresh:
            return self._less_fresh()
        style = style._replace(fresh=first.fresh)
        if style.stream_usage:
            return style._replace(stream_usage=False)
        if style.logprobs > FEW_LOGPROBS:
            return style._replace(logprobs=FEW_LOGPROBS)
        return style._replace(limit=LONGER_REPLY) if style.limit < LONGER_REPLY else None

    def _less_fresh(self) -> Style:
        ways = (*self._dialect.freshness, "")
        return self.style._replace(fresh=ways[ways.index(self.style.fresh) + 1])


def _merged(fields: Json, added: Mapping[str, Any]) -> Json:
    merged = dict(fields)
    for name, value in added.items():
        both = isinstance(value, Mapping) and isinstance(fields.get(name), dict)
        merged[name] = _merged(fields[name], value) if both else value
    return merged
