"""What to ask next, and when to stop. It never touches a network or a model."""

import math
from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np

from thatsmine.arrays import Ints
from thatsmine.auditing.outcome import Ending
from thatsmine.draws import Answer, Ask
from thatsmine.evidence import host_checks
from thatsmine.evidence.agreement import MARGINS, Agreement, choose_witness
from thatsmine.evidence.decoding import fit_decoding
from thatsmine.evidence.estimates import Estimates, estimate
from thatsmine.evidence.refutation import EXTENSION, Contrast, choose_contrast
from thatsmine.evidence.replies import NO_TEXT, UNSCORED, Draws, Replies
from thatsmine.evidence.scouting import cells_to_compare, probes_to_scout
from thatsmine.evidence.thermometer import thermometer_probes
from thatsmine.evidence.token_counts import Counted, read_token_counts
from thatsmine.evidence.tolerance import measure_tolerance
from thatsmine.probes.table import ProbeTable

T = TypeVar("T")
Asking = Generator[list[Ask], list[Answer], T]
Widen = Callable[[ProbeTable, list[str]], ProbeTable]

FEWEST_PAIRS = 16  # in a round of bets on a match
DOUBT = 0.5  # below this agreement, most draws go to the search for a contradiction
DRAWS_BEFORE_DOUBT = 96
KINSHIP = 0.42  # above this agreement, a host beyond tolerance may still be a copy
SECOND_LOOKS = 6  # rounds to sharpen an agreement that is near that
SCOUTED_FIRST, SCOUTED_LATER, SCOUTING_DRAWS = 32, 4, 12
COMPARED_PROBES = 14
SMALLEST_WINDOW = 24.0  # draws of each compared probe, for one bet on a difference
GROWTH = 0.4  # each such bet adds about this share to the draws so far
PATIENCE = 1500  # draws before an ending that rests on something other than an e-value
THERMOMETER_DRAWS, THERMOMETER_ROUNDS = 12, 4
WIDENINGS = 2


class OutOfDraws(Exception):
    """A round came back short, so its bet is void."""


class Inquiry:
    """Run `decide()`, then `measure()`: each yields rounds of asks and is sent their answers.

    `widen` adds texts that the host emits to the table, where the weights are at hand.
    """

    def __init__(
        self, table: ProbeTable, alpha: float, rng: np.random.Generator, widen: Widen | None = None
    ) -> None:
        self.replies = Replies(table)
        self.agreement = Agreement(MARGINS[table.api])
        self.log_contradiction = 0.0
        self.contrast: Contrast | None = None  # the latest bet on `different`
        self.tolerance = measure_tolerance(table)
        self.log_threshold = -math.log(alpha)
        self._rng = rng
        self._widen = widen
        self._widenings = 0
        self._pairs = 0
        self._has_scouted = False

    def decide(self) -> Asking[Ending]:
        try:
            while True:
                yield from self.bet_on_match()
                if self.agreement.log_evidence >= self.log_threshold:
                    return Ending.AGREES
                if ending := self._dead_end():
                    return ending
                if self._in_doubt() and host_checks.repeat_rate(self.replies) < 1:
                    yield from self.bet_on_difference()
                    if self.log_contradiction >= self.log_threshold:
                        return (yield from self._meaning_of_contradiction())
        except OutOfDraws:
            return Ending.OUT_OF_DRAWS

    def measure(self, *, draw_more: bool) -> Asking[Estimates]:
        """Estimate the settings; with `draw_more`, ask until the temperature is bounded."""
        table = self.replies.table
        rounds = (
            THERMOMETER_ROUNDS if draw_more and host_checks.repeat_rate(self.replies) < 1 else 0
        )
        while True:
            decoding = fit_decoding(self.replies, list(table.copies.values()))
            logits = decoding.blended(table.owner, list(table.copies.values()))
            if rounds:
                try:
                    probes = thermometer_probes(self.replies, decoding, logits)
                    yield from self._ask(probes, np.full(len(probes), THERMOMETER_DRAWS))
                    rounds -= 1
                except OutOfDraws:
                    rounds = 0
            found = estimate(
                self.replies, logits, self.tolerance, self.agreement.estimate, self._rng
            )
            temperature = found.temperature
            if not rounds or (temperature and temperature.high < 2.5 * temperature.estimate):
                return found

    def bet_on_match(self) -> Asking[None]:
        self._learn_alphabet()
        witness = choose_witness(self.replies)
        size = self.replies.total // 50 if self._in_doubt() else self._pairs // 3
        rows = self._rng.integers(len(witness.probes), size=max(size, FEWEST_PAIRS))
        draws = yield from self._ask(witness.probes[rows], np.full(len(rows), 2))
        self.agreement.settle(witness, rows, draws, self.replies.columns)
        self._pairs += len(rows)

    def bet_on_difference(self) -> Asking[None]:
        self._learn_alphabet()
        replies = self.replies
        count = SCOUTED_LATER if self._has_scouted else SCOUTED_FIRST
        probes = probes_to_scout(replies, self.tolerance, count)
        yield from self._ask(
            probes, np.full(len(probes), max(SCOUTING_DRAWS, replies.total // 200))
        )
        self._has_scouted = True
        # A longer run resolves smaller errors, so it compares more probes to average them.
        count = max(COMPARED_PROBES, round(6 * math.log(replies.total / 500)))
        cells = cells_to_compare(replies, self.tolerance, count)
        window = max(SMALLEST_WINDOW, GROWTH * replies.total / count)
        contrast = choose_contrast(replies, cells, self.tolerance, window)
        probes = np.unique(cells.probes)
        draws = yield from self._ask(probes, self._rng.poisson(window, len(probes)))
        if contrast:
            probes = contrast.probes_to_extend(draws)
            extension = yield from self._ask(probes, np.full(len(probes), int(EXTENSION * window)))
            self.log_contradiction += contrast.log_payoff(draws, extension, self._rng)
            self.contrast = contrast

    def _ask(self, probes: Ints, counts: Ints) -> Asking[Draws]:
        probes, counts = probes[counts > 0], counts[counts > 0]
        texts = self.replies.table.texts
        asks = [Ask(texts[p], n) for p, n in zip(probes.tolist(), counts.tolist(), strict=True)]
        answers = (yield asks) if asks else []
        draws = self.replies.add(probes.tolist(), answers)
        if len(draws.probes) < counts.sum():
            raise OutOfDraws
        return draws

    def _in_doubt(self) -> bool:
        return 2 * self._pairs >= DRAWS_BEFORE_DOUBT and self.agreement.estimate < DOUBT

    def _learn_alphabet(self) -> None:
        replies = self.replies
        replies.settle()
        if self._widen and self._widenings < WIDENINGS and replies.total >= DRAWS_BEFORE_DOUBT:
            cells = replies.cells()
            cells = cells.where((cells.columns == UNSCORED) & (cells.symbols != NO_TEXT))
            shared = cells.where(np.bincount(cells.symbols)[cells.symbols] > 1)
            if shared.counts.sum() > 0.1 * replies.total:
                self._widenings += 1
                texts = [replies.texts[symbol] or "" for symbol in np.unique(cells.symbols)]
                replies.use(self._widen(replies.table, texts))

    def _dead_end(self) -> Ending | None:
        replies = self.replies
        cells = replies.cells()
        if (
            replies.total >= 64
            and cells.counts[cells.symbols != NO_TEXT].sum() < replies.total / 20
        ):
            return Ending.NO_TOKENS
        if replies.total < PATIENCE or not self._in_doubt():
            return None
        repeats = host_checks.repeat_rate(replies)
        # A flat host hides a copy's quirks, as does one that always gives a single token.
        telling = repeats > 0.05 and host_checks.commonest_share(replies) < 0.9
        unrelated = telling and self.agreement.estimate < 0.2
        if unrelated and read_token_counts(replies) is Counted.OTHER_TOKENIZER:
            return Ending.OTHER_TOKENIZER
        return Ending.CONSTANT if repeats == 1 else None

    def _meaning_of_contradiction(self) -> Asking[Ending]:
        """No copy within tolerance answers these prompts so. Rule out the other explanations."""
        assert self.contrast
        if not host_checks.is_steady(self.replies.rounds, self.contrast.cells):
            return Ending.UNSTEADY
        if read_token_counts(self.replies) is Counted.OTHER_PROMPTS:
            return Ending.OTHER_PROMPT
        for _ in range(SECOND_LOOKS):
            if self.agreement.estimate > 0.8 * KINSHIP:
                yield from self.bet_on_match()
        return Ending.CONTRADICTS if self.agreement.estimate < KINSHIP else Ending.CLOSE_BUT_BEYOND
