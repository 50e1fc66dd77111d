"""What an audit asks next. A poor choice here costs draws, and never weakens an error bound."""

import math

import numpy as np

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.steps import Match, Measure, Read, Refute
from thatsmine.auditing.tally import DOUBT, PAIRS_BEFORE_DOUBT
from thatsmine.evidence import host_checks
from thatsmine.evidence.decoding import fit_decoding
from thatsmine.evidence.estimates import estimate
from thatsmine.evidence.logprobs import probes_to_read
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.refutation import choose_contrast
from thatsmine.evidence.replies import NO_TEXT
from thatsmine.evidence.scouting import cells_to_compare, probes_to_scout
from thatsmine.evidence.thermometer import thermometer_probes
from thatsmine.evidence.token_counts import Counted, read_token_counts
from thatsmine.evidence.witness import build_witness, choose_witness
from thatsmine.procedure import Planner, Widen
from thatsmine.verdict.planning import finish_open_bets, poisson_draws
from thatsmine.verdict.steps import Recheck, Scout

FEWEST_PAIRS = 8  # in a round of bets on a match
SCOUTED_FIRST, SCOUTED_LATER = 32, 16  # new probes a round, before and after the first bet
SCOUTING_DRAWS = 12
COMPARED_PROBES = 14
SMALLEST_WINDOW = 24.0  # draws of each compared probe, for one bet on a difference
GROWTH = 0.4  # each such bet adds about this share to the draws so far
RECHECKED_DRAWS = 16
MEASURING_ROUNDS = 4
DRAWS_BEFORE_WIDENING = 64
WIDENINGS = 2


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
            yield next(rounds)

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
        self._learn_alphabet(table)
        tally = self._tally
        replies, agreement = tally.replies[table], tally.agreements[table]
        prompted = not table and tally.may_be_prompted
        # Fewer families match a copy sooner. More measure a doubtful host's agreement better.
        terms = choose_witness(replies, with_variants=prompted, wide=tally.is_faltering(table))
        chances = agreement.chances(build_witness(replies.table, terms))
        size = replies.total // 50 if tally.in_doubt and not table else agreement.pairs // 6
        probes = self._rng.choice(terms.panel, max(size, FEWEST_PAIRS), p=chances).tolist()
        yield Match(table=table, probes=probes, counts=[2] * len(probes), witness=terms)

    def bet_on_difference(self) -> Planner:
        self._learn_alphabet(0)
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
        ledger, tally = self._ledger, self._tally
        yield from finish_open_bets(self._ledger, self._rng)
        while True:
            is_enough = tally.log_different >= ledger.log_threshold
            if tally.contrast and is_enough and tally.needs_recheck:
                probes = np.unique(tally.contrast.cells.probes).tolist()
                yield Recheck(probes=probes, counts=[RECHECKED_DRAWS] * len(probes))
            yield from self.bet_on_match()
            if rival := self._likeliest_rival():
                yield from self._follow_rival(rival)
            if (
                tally.in_doubt
                and tally.log_different < ledger.log_threshold
                and not host_checks.is_constant(tally.owner)
                and read_token_counts(tally.owner) is not Counted.OTHER_PROMPTS
            ):
                yield from self.bet_on_difference()

    def _likeliest_rival(self) -> int | None:
        """The table of a rival that explains the replies better than the owner's model does."""
        replies = self._tally.owner
        if len(self._ledger.tables) == 1 or self._tally.agreement.estimate > DOUBT:
            return None
        others = [*replies.table.rivals.values(), replies.table.plain]
        weights = fit_decoding(replies, others).blend[:-1]
        return int(weights.argmax()) + 1 if weights.max() > 0.4 else None

    def _follow_rival(self, table: int) -> Planner:
        agreement, spent = self._tally.agreements[table], self._tally.owner.total
        # Even a failing rival gets a small share, in case the first guesses were poor.
        trial, most = max(PAIRS_BEFORE_DOUBT, spent // 20), agreement.pairs + 8 * spent
        while agreement.pairs < (most if agreement.estimate > DOUBT else trial):
            yield from self.bet_on_match(table)

    def _learn_alphabet(self, table: int) -> None:
        replies = self._tally.replies[table]
        if self._widen and self._widenings < WIDENINGS and replies.total >= DRAWS_BEFORE_WIDENING:
            cells = replies.cells()
            cells = cells.where((cells.columns == UNSCORED) & (cells.symbols != NO_TEXT))
            shared = cells.where(np.bincount(cells.symbols)[cells.symbols] > 1)
            if shared.counts.sum() > 0.1 * replies.total:
                self._widenings += 1
                texts = [replies.texts[symbol] or "" for symbol in np.unique(cells.symbols)]
                self._ledger.use(table, self._widen(table, self._ledger.tables[table], texts))
