"""The errors meant for users. Each message is one line that names the cause and the fix."""

from collections.abc import Mapping


class ThatsmineError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(ThatsmineError):
    """A file, prompt or option cannot be used."""


class EndpointError(ThatsmineError):
    """The endpoint cannot be reached, refuses us, or does not speak the chosen API."""


class RecordError(InputError):
    """A record has been altered or cut, or does not support the result that it states."""


def require(demands: Mapping[str, bool]) -> None:
    """Refuse the input with the first demand that it does not meet."""
    for demand, met in demands.items():
        if not met:
            raise InputError(f"{demand}.")
