"""What the host has said to the probes and twins so far."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import zip_longest

from thatsmine.draws import Answer
from thatsmine.evidence.kept import Kept
from thatsmine.probes.pool import Choice

Key = tuple[int, int]  # a table and a row
MOST_BACKENDS = 32  # a host may give every reply a new name
LEAST_BACKEND_SHARE = 0.05  # of the draws, for a back end to get a result of its own


@dataclass
class Asked:
    """A probe or twin, with the text of each draw and the back end that it named."""

    choice: Choice
    texts: list[str | None] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def outcomes(self, name: str | None = None) -> list[bool | None]:
        """Whether each draw hit. It is None if it chose no word, or came from another back end."""
        chosen = (
            self.choice.chosen(text) if name in (None, own) else None
            for text, own in zip(self.texts, self.names, strict=True)
        )
        return [None if place is None else place == self.choice.aim for place in chosen]


class Tally:
    """What the draws so far add up to.

    Attributes:
        kept: Of all draws together.
        places: How often each place of a probe's list was chosen.
        strays: The texts that chose no word, with None for no text.
        token_gaps: The host's counts of prompt tokens, less ours.
    """

    def __init__(self) -> None:
        self.asked: dict[Key, Asked] = {}
        self.kept = Kept()
        self.draws = self.repeats = self.changes = 0  # the last are repeats with a new text
        self.places: Counter[int] = Counter()
        self.strays: Counter[str | None] = Counter()
        self.token_gaps: Counter[int] = Counter()
        self.names: Counter[str] = Counter()
        self._kept_by_name: defaultdict[str, Kept] = defaultdict(Kept)

    def add(self, key: Key, choice: Choice, answer: Answer) -> None:
        asked = self.asked.setdefault(key, Asked(choice))
        if answer.prompt_tokens is not None and not asked.texts:
            self.token_gaps[answer.prompt_tokens - choice.prompt_tokens] += 1
        names = zip_longest(answer.backends, answer.models, fillvalue="")
        named = (": ".join(filter(None, pair)) for pair in names)
        for text in answer.texts:
            self._add_draw(asked, text, next(named, ""))

    def draws_of(self, key: Key) -> int:
        return len(self.asked[key].texts) if key in self.asked else 0

    @property
    def backends(self) -> dict[str, Kept]:
        """Those that the replies name, the commonest first; none unless there are several."""
        least = LEAST_BACKEND_SHARE * self.draws
        common = [name for name, draws in self.names.most_common() if draws >= least]
        return {name: self._kept_by_name[name] for name in common} if len(common) > 1 else {}

    def _add_draw(self, asked: Asked, text: str | None, name: str) -> None:
        self.draws += 1
        if asked.texts:
            self.repeats += 1
            self.changes += text != asked.texts[0]
        asked.texts.append(text)
        asked.names.append(name)
        if (place := asked.choice.chosen(text)) is None:
            self.strays[text] += 1
        elif not asked.choice.twin:
            self.places[place] += 1
        if name in self.names or (name and len(self.names) < MOST_BACKENDS):
            self.names[name] += 1
        self.kept.add(asked.outcomes(), twin=asked.choice.twin)
        for own in self.names.keys() & asked.names:
            self._kept_by_name[own].add(asked.outcomes(own), twin=asked.choice.twin)
