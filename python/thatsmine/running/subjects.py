"""What a caller names as a model: fingerprints are loaded at once, and weights when needed."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from thatsmine.enrolling.recipe import OpenModel
from thatsmine.errors import InputError
from thatsmine.fingerprint import file, shelf
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.model import Loader, LogitSource
from thatsmine.options import Name
from thatsmine.running.job import Subject


def sorted_out(subjects: Sequence[Subject]) -> tuple[list[Fingerprint], list[Name | LogitSource]]:
    """The fingerprints among `subjects`, loaded, and the models."""
    fingerprints: list[Fingerprint] = []
    sources: list[Name | LogitSource] = []
    for subject in subjects:
        if isinstance(subject, Fingerprint):
            fingerprints.append(subject)
        elif isinstance(subject, str | os.PathLike) and file.is_fingerprint(subject):
            fingerprints.append(file.load(Path(subject)))
            shelf.remember(fingerprints[-1], Path(subject))
        elif isinstance(subject, str | os.PathLike) or hasattr(subject, "logits_of_tokens"):
            sources.append(subject)
        else:
            raise InputError(f"A {type(subject).__name__} is no model; give a path or a name.")
    return fingerprints, sources


def opener(loader: Loader, source: Name | LogitSource) -> OpenModel:
    """A source that the caller has opened is theirs to close."""

    def open_model() -> AbstractContextManager[LogitSource]:
        if not isinstance(source, str | os.PathLike):
            return nullcontext(source)
        if file.is_fingerprint(source):
            raise InputError(f"{source} is a fingerprint, and weights are needed here.")
        return loader.open(source)

    return open_model
