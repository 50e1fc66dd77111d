"""Where an endpoint is and how to ask it. This module is light, so that `--help` stays quick."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from thatsmine.errors import InputError, require
from thatsmine.methods import FIRST_TOKEN_WAYS, PROMPT_KINDS
from thatsmine.text import printable

HIDDEN = "***"
MOST_IN_FLIGHT = 1000

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = {"content-length", "content-type", "transfer-encoding", "accept-encoding"}
_SECRET_FIELD = re.compile(r"key|token|secret|passw|auth|credential", re.IGNORECASE)
_OWN_FIELD = re.compile(
    r"model|messages|prompt|input|contents|raw|stream|seed|n|n_cmpl|candidateCount"
    r"|max_(completion_|output_)?tokens|maxOutputTokens|n(um)?_predict"
)
_SETTINGS_FIELDS = ("options", "generationConfig")  # where Ollama and Gemini nest those
_PINNING_APIS = ("chat", "completions", "responses", "anthropic")


@dataclass(frozen=True, kw_only=True)
class Connection:
    """The options that `audit` and `identify` share. docs/hosts.md describes them.

    Attributes:
        base_url: The API's root, such as `http://localhost:8080/v1`.
        api: The wire format, one of `thatsmine.methods.PROMPT_KINDS`.
        served_name: The host's name for the model. By default, the only one that it lists.
        api_key_env: The name of the environment variable that holds the key.
        headers: Added to every request. Their values are treated as secrets.
        body: JSON fields added to every request for tokens.
        provider: The only provider that OpenRouter may route to.
        ca_file: PEM certificates to trust in place of the system's.
        first_token: `limit` asks for one token, `stream` does so in a streamed reply, and
            `atomic` asks for a longer reply, for its beginning to be read.
        concurrency: The most requests in flight.
        rate: The most requests a second.
        timeout: Seconds for which the host may answer no request at all.
        max_draws: The most first tokens to ask for in all.
        max_requests: The most requests for tokens to send in all, retries included.
        logprobs: Whether to ask for the log-probabilities of the likeliest first tokens.
    """

    base_url: str = field(repr=False)
    api: str = "chat"
    served_name: str | None = None
    api_key_env: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: Mapping[str, Any] = field(default_factory=dict, repr=False)
    provider: str | None = None
    ca_file: str | None = None
    first_token: str = "limit"
    concurrency: int = 8
    rate: float | None = None
    timeout: float = 120.0
    max_draws: int | None = None
    max_requests: int | None = None
    logprobs: bool = False

    @property
    def prompt_kind(self) -> str:
        """`chat` if prompts are sent as a user's message, and `completions` if as raw text."""
        return PROMPT_KINDS[self.api]

    @property
    def body_secrets(self) -> list[str]:
        """The strings in `body` whose field is named like a credential."""
        return list(_secrets_in(self.body))

    def public(self) -> Self:
        """A copy that is safe to store: `HIDDEN` stands for header values and body secrets."""
        named = is_variable_name(self.api_key_env or "")
        return replace(
            self,
            base_url=re.sub(r"(?<=//)[^/?#]*@|[?#].*", "", self.base_url.strip(), flags=re.DOTALL),
            api_key_env=self.api_key_env if named else None,
            headers=dict.fromkeys(self.headers, HIDDEN),
            body=_without_secrets(self.body),
            ca_file=None,  # a path on the owner's machine
        )

    def __post_init__(self) -> None:
        demands = {
            f"--api must be one of {', '.join(PROMPT_KINDS)}": self.api in PROMPT_KINDS,
            f"--first-token must be {' or '.join(FIRST_TOKEN_WAYS)}": (
                self.first_token in FIRST_TOKEN_WAYS
            ),
            "--model must be a name in plain text": _is_plain(self.served_name),
            "--provider must be a name in plain text": _is_plain(self.provider),
            "--ca-file must name a file": self.ca_file != "",
            f"--provider is OpenRouter's, and needs --api {' or '.join(_PINNING_APIS)}": (
                self.provider is None or self.api in _PINNING_APIS
            ),
            f"--concurrency must be from 1 to {MOST_IN_FLIGHT}": (
                1 <= self.concurrency <= MOST_IN_FLIGHT
            ),
            "--rate must be at least 0.001": self.rate is None or self.rate >= 0.001,
            "--timeout must be a number of seconds above 0": 0 < self.timeout < math.inf,
            "--max-draws must be at least 1": self.max_draws is None or self.max_draws >= 1,
            "--max-requests must be at least 1": (
                self.max_requests is None or self.max_requests >= 1
            ),
            "--logprobs needs another --api, since Anthropic's has none": not (
                self.logprobs and self.api == "anthropic"
            ),
        }
        require(demands)
        _check_headers(self.headers)
        _check_body(self.body)


def is_variable_name(text: str) -> bool:
    """People pass the key itself to --api-key-env, so only what looks like a name is shown."""
    return bool(re.fullmatch(r"[A-Z][A-Z0-9_]*", text))


def _is_plain(name: str | None) -> bool:
    return name is None or (bool(name) and name.isprintable())


def _check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise InputError("Write --header as 'Name: value', in plain ASCII.")
        if name.lower() in _OWN_HEADERS:
            raise InputError(f"The client sets {name} itself. Remove that --header.")


def _check_body(body: Mapping[str, Any]) -> None:
    try:
        json.dumps(dict(body.items()), allow_nan=False, ensure_ascii=False).encode()
        _without_secrets(body)
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise InputError("""--body must be a JSON object, such as '{"user": "me"}'.""") from None
    nested = [inner for name in _SETTINGS_FIELDS if isinstance(inner := body.get(name), Mapping)]
    for name in (name for fields in (body, *nested) for name in fields):
        if _OWN_FIELD.fullmatch(str(name)):
            raise InputError(f"The client sets `{printable(name)}` itself. Remove it from --body.")


def _secrets_in(value: Any, secret: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secrets_in(inner, secret or _names_secret(name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _secrets_in(inner, secret)
    elif secret and isinstance(value, str):
        yield value


def _without_secrets(value: Any, secret: bool = False) -> Any:
    if isinstance(value, Mapping):
        return {k: _without_secrets(v, secret or _names_secret(k)) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_without_secrets(inner, secret) for inner in value]
    return HIDDEN if secret and isinstance(value, str) else value


def _names_secret(name: object) -> bool:
    return bool(_SECRET_FIELD.search(str(name)))
