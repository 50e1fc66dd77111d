"""All that a caller has asked for. This module is light, so that bad input is refused at once."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Self, TypeAlias, Union

from thatsmine.connection import Connection
from thatsmine.errors import InputError, require
from thatsmine.methods import PAPER_DRAWS
from thatsmine.model.loader import Loader
from thatsmine.options import MOST_DRAWS, USUAL_DRAWS, Name, Options

if TYPE_CHECKING:
    from thatsmine.fingerprint.sealing import Fingerprint, Purpose
    from thatsmine.model import LogitSource

Subject: TypeAlias = Union[Name, "Fingerprint", "LogitSource"]
"""A model's path or name, a fingerprint or its path, or a source of logits that is open."""

LOGPROBS_REQUESTS = 10
# What gives recorded replies their meaning, and so cannot change when a run is resumed.
_FIXED = ("base_url", "api", "served_name", "provider", "first_token", "logprobs", "body")
_SECRETS = ("api_key_env", "headers", "ca_file")
_FLAGS = {"served_name": "--model"}
_USUAL = Connection(base_url="")


@dataclass(frozen=True)
class Job:
    purpose: Purpose
    subjects: Sequence[Subject]
    connection: Connection
    loader: Loader
    options: Options

    def __post_init__(self) -> None:
        connection, options = self.connection, self.options
        by_paper, identifies = options.method != "default", self.purpose == "identify"
        demands = {
            "Name a MODEL": bool(self.subjects or options.resume),
            f"--max-draws must be from 1 to {MOST_DRAWS:,}": (
                (connection.max_draws or 0) <= MOST_DRAWS
            ),
            "--first-token atomic needs one of the paper's methods (--method)": (
                connection.first_token != "atomic" or by_paper
            ),
            "--logprobs works only in an audit by the default method": not (
                connection.logprobs and (by_paper or identifies)
            ),
            "--logits-url works only for one model, by the default method": not (
                self.loader.logits_url and (by_paper or identifies)
            ),
            "--rival is for one model's audit; in a line-up, name each file as a MODEL": not (
                identifies and options.rivals
            ),
            "--control is for one model's audit; a line-up needs none": not (
                identifies and options.control
            ),
            "--system-prompt and --chat-template need a chat, and this --api sends raw text": (
                connection.prompt_kind == "chat"
                or (options.system_prompt is None and options.chat_template is None)
            ),
            "--quantize makes a line-up from one MODEL": not (
                options.quantize and len(self.subjects) > 1
            ),
        }
        require(demands)

    def capped(self) -> Self:
        """With the usual limits. The paper's methods spend all that they get."""
        connection = self.connection
        usual = USUAL_DRAWS[self.purpose] if self.options.method == "default" else PAPER_DRAWS
        requests = connection.max_requests
        if connection.logprobs:
            requests = min(requests or LOGPROBS_REQUESTS, LOGPROBS_REQUESTS)
        connection = replace(
            connection, max_draws=connection.max_draws or usual, max_requests=requests
        )
        return replace(self, connection=connection)

    def resuming(self, recorded: Connection) -> Self:
        """With the recorded connection's choices, except for secrets and any limit given anew."""
        given = {name: getattr(self.connection, name) for name in _chosen(self.connection)}
        kept = {name: getattr(_USUAL, name) for name in _SECRETS}
        connection = replace(recorded, **kept | given)
        for name in _FIXED:
            if getattr(connection.public(), name) != getattr(recorded, name):
                raise InputError(f"The record was made with another {_flag(name)}; leave it out.")
        lacking = {
            "--api-key-env": recorded.api_key_env and not connection.api_key_env,
            "--header": recorded.headers and not connection.headers,
            "--body": recorded.body_secrets and "body" not in given,
        }
        if flags := [flag for flag, lacks in lacking.items() if lacks]:
            raise InputError(f"A record holds no secrets; give {' and '.join(flags)} again.")
        return replace(self, connection=connection)

    def command(self, names: Sequence[str], base_url: str) -> str:
        """How another holder of the models called `names` would repeat the run."""
        words = ["thatsmine", self.purpose, *names, "--base-url", base_url]
        return shlex.join([*words, *self._connection_words(), *self._option_words()])

    def _connection_words(self) -> Iterator[str]:
        public = self.connection.public()
        for name in ("served_name", "api", "provider", "first_token", "api_key_env"):
            if name in _chosen(public):
                yield from (_flag(name), getattr(public, name))
        if public.body:
            yield from ("--body", json.dumps(public.body))
        if public.logprobs:
            yield "--logprobs"

    def _option_words(self) -> Iterator[str]:
        for name in ("alpha", "method", "expect", "date"):
            if (value := getattr(self.options, name)) != getattr(Options, name):
                yield from (_flag(name), str(value))


def purpose_of(subjects: Sequence[Subject], quantize: Sequence[str]) -> Purpose:
    """What a fingerprint of `subjects` would be for."""
    return "identify" if len(subjects) > 1 or quantize else "audit"


def _chosen(connection: Connection) -> list[str]:
    names = (field.name for field in fields(Connection))
    return [name for name in names if getattr(connection, name) != getattr(_USUAL, name)]


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")
