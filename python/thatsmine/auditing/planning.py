"""What an audit asks next. A poor choice here costs draws, and never weakens an error bound."""

import math

import numpy as np

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.steps import Match, Measure, Read, Refute
from thatsmine.auditing.tally import DOUBT, PAIRS_BEFORE_DOUBT
from thatsmine.evidence import host_checks
from thatsmine.evidence.contrast import choose_contrast
from thatsmine.evidence.decoding import fit_decoding
from thatsmine.evidence.estimates import estimate
from thatsmine.evidence.logprobs import probes_to_read
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import NO_TEXT
from thatsmine.evidence.scouting import cells_to_compare, probes_to_scout
from thatsmine.evidence.thermometer import thermometer_probes
from thatsmine.evidence.token_counts import Counted, read_token_counts
from thatsmine.evidence.witness import choose_witness
from thatsmine.procedure import Planner, Widen
from thatsmine.verdict.planning import finish_open_bets, poisson_draws
from thatsmine.verdict.steps import Scout

SCOUTED_FIRST, SCOUTED_LATER = 32, 16  # new probes a round, before and after the first bet
SCOUTING_DRAWS = 12
COMPARED_PROBES = 14
SMALLEST_WINDOW = 24.0  # draws of each compared probe, for one bet on a difference
GROWTH = 0.4  # each such bet adds about this share to the draws so far
MEASURING_ROUNDS = 4
DRAWS_BEFORE_WIDENING = 64
UNSCORED_SHARE = 0.1  # of the draws, above which a table is widened
WIDENINGS = 2
RIVAL_WEIGHT = 0.4  # in a blend that fits the replies, above which that rival is followed


class AuditPlanner:
    """`widen` adds texts that the host emits to a table, where the weights are at hand."""

    def __init__(
        self, ledger: AuditLedger, rng: np.random.Generator, widen: Widen | None = None
    ) -> None:
        self._ledger = ledger
        self._tally = ledger.tally
        self._rng = rng
        self._widen = widen
        self._widenings = 0

    def decide(self) -> Planner:
        """Steps until the ledger has an ending."""
        rounds = self._rounds()
        while not self._ledger.is_settled:
            yield self._ledger.recheck_due() or next(rounds)

    def read_logprobs(self) -> Planner:
        if not self._ledger.is_settled:
            probes = probes_to_read(self._ledger.tables[0]).tolist()
            yield Read(probes=probes, counts=[1] * len(probes))

    def measure(self, draws: int) -> Planner:
        """After a match, rounds of about `draws` until the temperature is bounded."""
        ledger, replies = self._ledger, self._tally.owner
        if ledger.ending is not Ending.AGREES or host_checks.is_constant(replies):
            return
        while not ledger.cut_short and ledger.measured < MEASURING_ROUNDS * draws:
            decoding, logits = self._tally.likeliest_decoding()
            agreement = self._tally.agreement.estimate
            if ledger.measured and estimate(replies, logits, agreement).temperature:
                return
            probes = thermometer_probes(replies, decoding, logits).tolist()
            yield Measure(probes=probes, counts=[math.ceil(draws / len(probes))] * len(probes))

    def bet_on_match(self, table: int = 0) -> Planner:
        self._widen_if_needed(table)
        tally = self._tally
        prompted = not table and tally.may_be_prompted
        # Fewer families match a copy sooner. More measure a doubtful host's agreement better.
        wide = tally.is_faltering(table)
        terms = choose_witness(tally.replies[table], with_variants=prompted, wide=wide)
        chances = tally.agreements[table].chances(self._ledger.witness(table, terms))
        probes = self._rng.choice(terms.panel, tally.pairs_a_round(table), p=chances).tolist()
        yield Match(table=table, probes=probes, counts=[2] * len(probes), witness=terms)

    def bet_on_difference(self) -> Planner:
        self._widen_if_needed(0)
        replies = self._tally.owner
        count = SCOUTED_LATER if self._tally.contrast else SCOUTED_FIRST
        probes = probes_to_scout(replies, count).tolist()
        yield Scout(probes=probes, counts=[max(SCOUTING_DRAWS, replies.total // 200)] * len(probes))
        # A longer run resolves smaller errors, so it compares more probes to average them.
        count = max(COMPARED_PROBES, round(6 * math.log(replies.total / 500)))
        cells = cells_to_compare(replies, count)
        window = max(SMALLEST_WINDOW, GROWTH * replies.total / count)
        contrast = choose_contrast(replies, cells, window)
        probes, counts = poisson_draws(np.unique(cells.probes), window, self._rng)
        if contrast:
            yield Refute(probes=probes, counts=counts, window=window, contrast=contrast)
            yield from finish_open_bets(self._ledger, self._rng)
        elif probes:
            yield Scout(probes=probes, counts=counts)

    def _rounds(self) -> Planner:
        yield from finish_open_bets(self._ledger, self._rng)
        while True:
            yield from self.bet_on_match()
            if rival := self._likeliest_rival():
                yield from self._follow_rival(rival)
            if self._could_be_contradicted():
                yield from self.bet_on_difference()

    def _could_be_contradicted(self) -> bool:
        """Whether more bets on a difference are needed, could be won, and would then count."""
        replies = self._tally.owner
        return (
            self._tally.in_doubt
            and not self._ledger.is_refuted
            and not host_checks.is_constant(replies)
            and read_token_counts(replies) is not Counted.OTHER_PROMPTS
        )

    def _likeliest_rival(self) -> int | None:
        """The table of a rival that explains the replies better than the owner's model does."""
        replies = self._tally.owner
        if len(self._ledger.tables) == 1 or self._tally.agreement.estimate > DOUBT:
            return None
        others = [*replies.table.rivals.values(), replies.table.plain]
        weights = fit_decoding(replies, others).blend[:-1]
        return int(weights.argmax()) + 1 if weights.max() > RIVAL_WEIGHT else None

    def _follow_rival(self, table: int) -> Planner:
        agreement, spent = self._tally.agreements[table], self._tally.owner.total
        # Even a failing rival gets a small share, in case the first guesses were poor.
        trial, most = max(PAIRS_BEFORE_DOUBT, spent // 20), agreement.pairs + 8 * spent
        while agreement.pairs < (most if agreement.estimate > DOUBT else trial):
            yield from self.bet_on_match(table)

    def _widen_if_needed(self, table: int) -> None:
        """Add the host's texts to a table, if many of its draws fall outside it."""
        replies = self._tally.replies[table]
        if not self._widen or self._widenings >= WIDENINGS or replies.total < DRAWS_BEFORE_WIDENING:
            return
        cells = replies.cells()
        unscored = cells.where((cells.columns == UNSCORED) & (cells.symbols != NO_TEXT))
        # A text that only one probe gives can be in no comparison.
        shared = unscored.where(np.bincount(unscored.symbols)[unscored.symbols] > 1)
        if shared.counts.sum() > UNSCORED_SHARE * replies.total:
            self._widenings += 1
            texts = [replies.texts[symbol] or "" for symbol in np.unique(unscored.symbols)]
            self._ledger.use(table, self._widen(table, self._ledger.tables[table], texts))
