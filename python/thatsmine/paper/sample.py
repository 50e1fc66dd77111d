"""The counts from a set of experiments, and the g's that they give."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from thatsmine import _core
from thatsmine.draws import Ask, Suspect
from thatsmine.paper.conditions import check_completions
from thatsmine.paper.statistic import Contrast, Experiment, Floats, Undefined, quoted

_OTHER = 0  # the column of every reply that is not watched for


class Sample:
    """Counts the `watched` strings of each experiment: whole replies, or `atomic` beginnings."""

    def __init__(
        self, watched: Mapping[Experiment, Sequence[str]], first_token: str = "limit"
    ) -> None:
        for strings in watched.values():
            check_completions(strings, first_token)
        self.prompt_tokens: dict[str, int] = {}  # the host's own counts, by context
        self._by_prefix = first_token == "atomic"
        self._rows = {experiment: row for row, experiment in enumerate(watched)}
        self._columns = {
            experiment: {string: column for column, string in enumerate(strings, _OTHER + 1)}
            for experiment, strings in watched.items()
        }
        self._counts = _core.Counts(len(watched), 1 + max(map(len, watched.values()), default=0))

    @property
    def sizes(self) -> dict[Experiment, int]:
        return {experiment: self._counts.total(row) for experiment, row in self._rows.items()}

    def counts(self, experiment: Experiment) -> dict[str, int]:
        row, columns = self._rows[experiment], self._columns[experiment]
        return {string: self._counts.count(row, column) for string, column in columns.items()}

    def add(self, experiment: Experiment, texts: Iterable[str | None]) -> None:
        columns = self._columns[experiment]
        if self._by_prefix:
            texts = (next(filter((text or "").startswith, columns), None) for text in texts)
        drawn = np.array([columns.get(text or "", _OTHER) for text in texts], np.int64)
        self._counts.add(np.full_like(drawn, self._rows[experiment]), drawn)

    async def grow(self, suspect: Suspect, sizes: Mapping[Experiment, int]) -> None:
        """Draw until each of these experiments has its size."""
        held = self.sizes
        short = {key: size - held[key] for key, size in sizes.items() if size > held[key]}
        answers = await suspect.draw([Ask(key.context, count) for key, count in short.items()])
        for experiment, answer in zip(short, answers, strict=True):
            self.add(experiment, answer.texts)
            if answer.prompt_tokens:
                self.prompt_tokens[experiment.context] = answer.prompt_tokens

    def rarest(self, contrasts: Iterable[Contrast]) -> tuple[int, str, Contrast]:
        """The least count that the contrasts use, with its string and its contrast."""
        cells = ((self.counts(c.experiment)[s], s, c) for c in contrasts for s in c.strings)
        return min(cells, key=lambda cell: cell[0])

    def describe(self, string: str, contrast: Contrast) -> str:
        count, size = self.counts(contrast.experiment)[string], self.sizes[contrast.experiment]
        return f"{quoted(string)} came in {count} of {size:,} draws on {quoted(contrast.context)}"

    def g(self, contrasts: Sequence[Contrast]) -> Floats:
        values = [self._counts.g(self._rows[c.experiment], *self._sides(c)) for c in contrasts]
        return self._defined(values, contrasts)

    def covariance(self, contrasts: Sequence[Contrast]) -> Floats:
        """The estimated covariance of the g's, which is zero between experiments."""
        entries = [
            self._counts.covariance(self._rows[c.experiment], *self._sides(c), *self._sides(other))
            if c.experiment == other.experiment
            else 0.0
            for c in contrasts
            for other in contrasts
        ]
        return self._defined(entries, contrasts).reshape(len(contrasts), -1)

    def _sides(self, contrast: Contrast) -> tuple[list[int], list[int]]:
        columns = self._columns[contrast.experiment]
        return [columns[s] for s in contrast.a], [columns[s] for s in contrast.b]

    def _defined(self, values: list[float | None], contrasts: Sequence[Contrast]) -> Floats:
        if None in values:
            raise Undefined(f"a zero count: {self.describe(*self.rarest(contrasts)[1:])}")
        return np.array(values)
