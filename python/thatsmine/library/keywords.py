"""The keywords that each function takes. Each is an option of the command of the same name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypedDict, TypeVar

import msgspec
import numpy as np

from thatsmine.connection import Connection
from thatsmine.errors import InputError
from thatsmine.fingerprint.sealing import Purpose
from thatsmine.model.loader import Loader
from thatsmine.options import Name, Options
from thatsmine.running.job import Job, Subject
from thatsmine.running.progress import Watcher

T = TypeVar("T", Connection, Loader, Options)


class Running(TypedDict, total=False):
    watcher: Watcher | None
    device: str
    gpu_layers: int | None
    threads: int | None


class Local(Running, total=False):
    """How probes are found."""

    api: str
    prompts: Sequence[str]
    seed: int | None
    search_seconds: float | None
    system_prompt: str | None
    chat_template: str | None
    date: str | None


class OneOwner(TypedDict, total=False):
    rivals: Sequence[Name]
    control: Name | None
    logits_url: str | None
    logits_model: str | None
    logits_key_env: str | None
    logits_top: int


class Enroll(Local, OneOwner, total=False):
    quantize: Sequence[str]


class Run(Local, total=False):
    alpha: float
    max_draws: int | None
    served_name: str | None
    fresh_probes: bool
    record: bool
    out: Name | None
    resume: Name | None


class StartAudit(Run, OneOwner, total=False):
    measure_draws: int
    logprobs: bool


class StartIdentify(Run, total=False):
    quantize: Sequence[str]
    expect: str | None


class Http(TypedDict, total=False):
    """How our own client asks the endpoint."""

    api_key_env: str | None
    headers: Mapping[str, str]
    body: Mapping[str, Any]
    provider: str | None
    ca_file: str | None
    first_token: str
    concurrency: int
    rate: float | None
    timeout: float
    max_requests: int | None


class Audit(StartAudit, Http, total=False):
    method: str


class Identify(StartIdentify, Http, total=False):
    pass


def job_of(
    purpose: Purpose,
    subjects: Sequence[Subject],
    base_url: str,
    keywords: Mapping[str, Any],
    allowed: type,
) -> Job:
    loader = loader_of(keywords, allowed)
    connection = _made(Connection, {**keywords, "base_url": base_url})
    return Job(purpose, subjects, connection, loader, _made(Options, keywords))


def loader_of(keywords: Mapping[str, Any], allowed: type) -> Loader:
    if unknown := keywords.keys() - allowed.__annotations__.keys():
        raise InputError(f"There is no keyword `{min(unknown)}` here; see docs/library.md.")
    return _made(Loader, keywords)


def _made(kind: type[T], keywords: Mapping[str, Any]) -> T:
    """With each value as its field's own type: a record that held 1e3 draws could not be read."""
    own = {field.name: keywords[field.name] for field in fields(kind) if field.name in keywords}
    try:
        return msgspec.convert(msgspec.to_builtins(own, enc_hook=_plain), kind, strict=False)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"A keyword has the wrong type ({error}); see docs/library.md.") from None


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"no option takes a {type(value).__name__}")
