"""Which optional fields a host takes, learned from its refusals."""

import re
import secrets

from thatsmine.suspect.dialects import Dialect, Request
from thatsmine.suspect.failures import Refused


class Fields:
    def __init__(self, dialect: Dialect, model: str, first_token: str) -> None:
        self.findings: list[str] = []
        self._model = model
        self._first_token = first_token
        self._limit_fields = dialect.limit_fields
        self._limit_field = dialect.limit_fields[0]
        self._seeded = True

    def request(self, prompt: str, n: int) -> Request:
        # A fresh seed overrides a fixed one on the server, and defeats caches of whole requests.
        # It is random because servers seed choice i with seed + i.
        seed = secrets.randbits(31) if self._seeded else None
        return Request(self._model, prompt, self._limit_field, n, seed, self._first_token)

    def adapt(self, refusal: Refused) -> bool:
        """Change one field, or return False if nothing is left to try."""
        usual, *others = self._limit_fields
        wanted = next((name for name in others if name in refusal.said), None)
        if wanted and self._limit_field == usual:
            self._limit_field = wanted
            self.findings.append(f"The host wants `{wanted}` in place of `{usual}`.")
        elif self._seeded:  # tried whatever the refusal says, since many name no field
            self._seeded = False
            self.findings.append("The host refuses `seed`, so none is sent.")
        else:
            return False
        return True


def blames_token_limit(refusal: Refused) -> bool:
    # A prompt that is too long for the context also draws a mention of the limit.
    said = refusal.said.lower()
    return bool(re.search(r"max_?\w*tokens", said)) and "context" not in said
