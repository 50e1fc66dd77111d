"""The evidence for `match` as docs/method.md writes it: slow, and easy to check by eye.

It is the baseline for `Replies` and `Agreement`, and the oracle of their tests.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from thatsmine.draws import Answer
from thatsmine.evidence.agreement import EARLY_PAIRS, LATE_MARGIN, OPENING_CAPITAL, RESTAKED, STAKES
from thatsmine.evidence.witness import Witness


class PlainEvidence:
    """For a host that keeps spaces, names no back end and sends one token."""

    def __init__(self, shown: Sequence[str], margin: float) -> None:
        self.counts: Counter[tuple[int, str | None]] = Counter()
        self._column_of = {text: column for column, text in enumerate(shown) if text}
        self._margin = margin
        self._stakes = np.array(STAKES)
        self._log_capital = np.log(OPENING_CAPITAL)

    @property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self._log_capital))

    def settle(self, witness: Witness, rows: Sequence[int], answers: Sequence[Answer]) -> None:
        """One round: a pair of draws for each of the witness's `rows`."""
        if self.counts.total() >= 2 * EARLY_PAIRS:
            self._margin = max(self._margin, LATE_MARGIN)
        losses, size = witness.greatest_losses(self._margin), witness.size
        for row, answer in zip(rows, answers, strict=True):
            self.counts.update((int(witness.probes[row]), text) for text in answer.texts)
            x, y = (witness.columns == self._column_of.get(t or "", -1) for t in answer.texts)
            w, m = witness.peculiar[row], witness.expected[row]
            same = answer.texts[0] is not None and answer.texts[0] == answer.texts[1]
            along = (x @ w + y @ w) / 2
            distance = same - x @ m - y @ m + m @ m  # without bias for ‖p − m‖²
            score = along - self._margin * (distance / size + size * (w @ w)) / 2
            self._log_capital += np.log1p(self._stakes * score / (losses[row] + 1e-9))
        share = self._log_capital[0] + np.log(RESTAKED / (len(STAKES) - 1))
        self._log_capital[1:] = np.logaddexp(self._log_capital[1:], share)
        self._log_capital[0] += np.log1p(-RESTAKED)
