"""Keeping our credentials out of messages and records, even where the host echoes them."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from thatsmine.connection import HIDDEN


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        whole = {form for secret in secrets if secret for form in _forms(secret)}
        # Fragments catch an echo that the host has cut short, or escaped in a way of its own.
        fragments = {run for secret in whole for run in re.findall(r"[A-Za-z0-9]{6,}", secret)}
        self._all = sorted(whole | fragments, key=len, reverse=True)
        self._distinctive = [
            secret
            for secret in self._all
            if len(secret) >= 16 or (len(secret) >= 8 and not secret.isalpha())
        ]

    def hide_all(self, text: str) -> str:
        """For text that nothing is read from."""
        return _hide(self._all, text)

    def hide(self, text: str) -> str:
        """For requests and good replies. A stand-in key such as `none` may be a token there."""
        return _hide(self._distinctive, text)


def _forms(secret: str) -> tuple[str, ...]:
    in_json = secret.replace("\\", "\\\\").replace('"', '\\"')
    return secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="", errors="replace")


def _hide(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text
