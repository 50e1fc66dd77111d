"""From a host's answers to the evidence for `match`, beside the formulas in plain NumPy.

Both sides get the same witness: choosing and building one is not counted for either.
"""

import random
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from scipy.special import softmax

from thatsmine.auditing.tally import FEWEST_PAIRS
from thatsmine.benchmarking.contest import Contest, Contests, Setup
from thatsmine.benchmarking.plain_evidence import PlainEvidence
from thatsmine.draws import Answer
from thatsmine.evidence.agreement import MARGINS, Agreement
from thatsmine.evidence.replies import Replies
from thatsmine.evidence.witness import PANEL, Witness, build_witness, choose_witness
from thatsmine.options import USUAL_DRAWS
from thatsmine.probes.search import Probe, choose_requests, grown
from thatsmine.probes.table import ProbeTable
from thatsmine.probes.tabulating import Tabulator

HOST_TEMPERATURE = 0.8


class Round(NamedTuple):
    rows: list[int]  # of the witness; the baseline is spared looking them up
    probes: list[int]
    answers: list[Answer]


def match_evidence(setup: Setup, rng: random.Random) -> Contests:
    table = _small_table(setup, rng)
    witness = build_witness(table, choose_witness(Replies(table), with_variants=False))

    def ours(rounds: list[Round]) -> int:
        return accumulate(table, witness, rounds)[0].total

    def baseline(rounds: list[Round]) -> int:
        return accumulate_plainly(table, witness, rounds).counts.total()

    while True:
        rounds = rounds_of(table, witness, USUAL_DRAWS, rng)
        note = f"{USUAL_DRAWS:,} draws in {len(rounds)} growing rounds"
        yield Contest(partial(ours, rounds), partial(baseline, rounds), note)


def accumulate(
    table: ProbeTable, witness: Witness, rounds: Sequence[Round]
) -> tuple[Replies, list[float]]:
    """The replies, and the evidence after each round."""
    replies, agreement, trace = Replies(table), Agreement(MARGINS[table.api]), []
    for _, probes, answers in rounds:
        draws = replies.add(probes, answers)
        agreement.settle(witness, draws, replies.columns)
        replies.learn_spacing()
        trace.append(agreement.log_evidence)
    return replies, trace


def accumulate_plainly(
    table: ProbeTable, witness: Witness, rounds: Sequence[Round]
) -> PlainEvidence:
    plain = PlainEvidence(table.shown, MARGINS[table.api])
    for rows, _, answers in rounds:
        plain.settle(witness, rows, answers)
    return plain


def rounds_of(table: ProbeTable, witness: Witness, draws: int, rng: random.Random) -> list[Round]:
    """The owner's own replies, in rounds that grow as an audit's do."""
    laws = softmax(table.owner[witness.probes] / HOST_TEMPERATURE, axis=1).cumsum(axis=1).tolist()
    texts, lengths = [text or None for text in table.shown], table.prompt_tokens.tolist()
    rounds, pairs = [], 0
    while size := min(max(pairs // 6, FEWEST_PAIRS), draws // 2 - pairs):
        rows = rng.choices(range(len(witness.probes)), k=size)
        probes = witness.probes[rows].tolist()
        answers = [
            Answer(tuple(rng.choices(texts, cum_weights=laws[row], k=2)), lengths[probe])
            for row, probe in zip(rows, probes, strict=True)
        ]
        rounds.append(Round(rows, probes, answers))
        pairs += size
    return rounds


def _small_table(setup: Setup, rng: random.Random) -> ProbeTable:
    """Real logits on just enough probes for a witness. They need no search to be timed."""
    probes = [
        Probe(family, request, grown("", rng, 2), searched)
        for family, request in enumerate(choose_requests(rng, ())[:PANEL])
        for searched in (False, True)
    ]
    with setup.voice("chat") as (_, voice):
        return Tabulator(voice, probes, (), lambda share: None, thorough=False).table()
