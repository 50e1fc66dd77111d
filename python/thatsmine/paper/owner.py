"""LLM A: its logits on each context, and which of its tokens satisfy †1 to †3 there."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from thatsmine.model import Model, Rendering
from thatsmine.paper.conditions import Violation, check_completions
from thatsmine.paper.statistic import Contrast, Pair, quoted
from thatsmine.probes.renderings import effective

# Few tokens meet †2 to the letter. One that is mistaken for others is let through if, at
# temperature 1, they have at most this share of its probability on the context.
LARGEST_LEAK = 0.01
LIKELIEST = 64  # the tokens of a context that are considered for an automatic choice


class Owner:
    """The owner's model as the paper uses it. Contexts are user messages, or raw text."""

    def __init__(self, model: Model, api: str = "chat", first_token: str = "limit") -> None:
        self.model = model
        self.first_token = first_token
        self.api = api
        self._rendering = effective(model, api, Rendering())
        self._vocabulary = model.vocabulary
        self._rows: dict[str, NDArray[np.float32]] = {}
        self._confusable: dict[str, list[int]] = {}

    def load(self, contexts: Iterable[str]) -> None:
        """Compute many contexts in one batch, ahead of their use."""
        if missing := [context for context in dict.fromkeys(contexts) if context not in self._rows]:
            rows = self.model.logits_of_tokens([self.prompt_tokens(text) for text in missing])
            self._rows.update(zip(missing, rows, strict=True))

    def logits(self, context: str) -> NDArray[np.float32]:
        self.load([context])
        return self._rows[context]

    def prompt_tokens(self, context: str) -> list[int]:
        return self.model.prompt(context, self.api, self._rendering)

    def token(self, context: str, string: str) -> int:
        """The likeliest token that displays as `string`."""
        if not (ids := self._vocabulary.ids_showing(string)):
            raise Violation("†1", string, f"is not a token of {self.model.name}")
        return ids[self.logits(context)[ids].argmax()]

    def gap(self, contrast: Contrast) -> float:
        """Δz."""
        row = self.logits(contrast.context)
        z = [float(row[self.token(contrast.context, string)]) for string in contrast.strings]
        return sum(z[: len(contrast.a)]) - sum(z[len(contrast.a) :])

    def pair(self, first: str, second: str, a: tuple[str, ...], b: tuple[str, ...]) -> Pair:
        """Tokens `a` against tokens `b` on two contexts, once they have passed `check`."""
        contrasts = Contrast(first, a, b), Contrast(second, a, b)
        self.load([first, second])
        for contrast in contrasts:
            self.check(contrast)
        return Pair(*contrasts, gaps=(self.gap(contrasts[0]), self.gap(contrasts[1])))

    def check(self, contrast: Contrast) -> None:
        """Raise a `Violation` of (*) or of †1 to †3. Only the suspect can show †4 and †5."""
        check_completions(contrast.strings, self.first_token)
        context = contrast.context
        for string in contrast.strings:
            token = self.token(context, string)
            if (rival := self._mistaken_for(context, string, token)) is not None:
                text = self._vocabulary.pieces[rival].decode(errors="replace")
                why = f"could be the start of a reply whose first token is {rival}, {quoted(text)}"
                raise Violation("†2", string, why)
            if token in self.prompt_tokens(context):
                raise Violation("†3", string, f"is in the rendered prompt of {quoted(context)}")

    def usable(self, context: str) -> dict[str, float]:
        """The logits of the likely tokens that pass `check` and begin no word of the prompt."""
        row = self.logits(context)
        ids = np.argpartition(-row, min(LIKELIEST, len(row) - 1))[:LIKELIEST]
        prompt = self.model.render(context, self.api, self._rendering)
        echoes = self._vocabulary.echo_mask([prompt], [self.prompt_tokens(context)], ids)[0]
        usable = {}
        for token in sorted(ids[~echoes].tolist()):
            string = self._vocabulary.pieces[token].decode(errors="replace")
            shows = string and "\ufffd" not in string
            if shows and self._mistaken_for(context, string, token) is None:
                usable[string] = float(row[token])
        return usable

    def _mistaken_for(self, context: str, string: str, token: int) -> int | None:
        """The likeliest token that could be counted as `token`, if such tokens matter here."""
        if string not in self._confusable:
            self._confusable[string] = self._confusable_with(string)
        others = [other for other in self._confusable[string] if other != token]
        row = self.logits(context)
        if not others or np.logaddexp.reduce(row[others]) - row[token] <= np.log(LARGEST_LEAK):
            return None
        return others[row[others].argmax()]

    def _confusable_with(self, string: str) -> list[int]:
        alike = self._vocabulary.ids_showing(string)
        if self.first_token != "atomic":
            return alike
        pieces, text = self._vocabulary.pieces, string.encode()
        kin: Sequence[int] = np.flatnonzero(self._classes == self._classes[alike[0]]).tolist()
        return [t for t in kin if pieces[t].startswith(text) or text.startswith(pieces[t])]

    @cached_property
    def _classes(self) -> NDArray[np.int32]:
        return self._vocabulary.prefix_classes()
