"""The host's temperature and biases, as far as its replies reveal them under any mask.

Each draw is conditioned on falling among the tokens that its probe had already given. Errors of
unknown size are allowed in every cell, and the intervals come from a Laplace approximation: they
are checked by simulation, not proved. No verdict rests on them.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import expit, logsumexp, softmax

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.comparison import Comparison
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import Cells, Replies
from thatsmine.interval import Interval
from thatsmine.offsets import Offsets

LEVEL = 0.95
MOST_CELLS = 100
ERROR_SIZES = (0.1, 0.25, 0.45, 0.7, 1.1, 1.8)  # in the host's own log-odds
VAGUE = 5.0  # the prior spread of 1 / T and of each bias
SAMPLES = 1000
FLATTEST = 0.65  # slope of a 4-bit copy's logits on the owner's
ROUNDING = 0.9  # nats; a smaller bias could be the quantization of two logits
FEWEST_EXPECTED = 9  # draws of a token, before its absence is worth a mention


@dataclass(frozen=True, slots=True)
class Estimates:
    temperature: Interval | None = None
    reference_token: str | None = None
    biases: dict[str, Interval] = field(default_factory=dict)  # those that stand out


def estimate(replies: Replies) -> Estimates:
    if not len((cells := _busiest_cells(replies)).probes):
        return Estimates()
    columns, tokens = np.unique(cells.columns, return_inverse=True)
    known = replies.table.owner[cells.probes, cells.columns]
    design = np.column_stack([known, np.eye(len(columns))[tokens], np.eye(len(tokens))])
    rng = np.random.default_rng(0)  # the same replies always give the same intervals
    samples = _posterior(design, *_conditioned_draws(replies, cells), rng)

    sharpness = _interval(samples[:, 0])
    if sharpness.low <= 0:
        return Estimates()

    shown = [replies.table.shown[column] for column in columns]
    reference = int(np.bincount(tokens, cells.counts).argmax())
    biases = samples[:, 1 : 1 + len(columns)] / np.maximum(samples[:, :1], 1e-3)
    relative = dict(zip(shown, map(_interval, (biases - biases[:, [reference]]).T), strict=True))
    # A copy's errors flatten the slope, which reads as a higher temperature than the true one.
    temperature = Interval(1 / sharpness.estimate, FLATTEST / sharpness.high, 1 / sharpness.low)
    standing_out = {t: bias for t, bias in relative.items() if max(bias.low, -bias.high) > ROUNDING}
    return Estimates(temperature, shown[reference], standing_out)


def compare(replies: Replies) -> Comparison | None:
    """The counts that the estimates come from, unless offsets alone could explain them all."""
    cells = _busiest_cells(replies)
    if not len(cells.probes):
        return None
    weights = np.sqrt(cells.counts / replies.draws_of(cells.probes))
    offsets = Offsets(cells.probes, cells.columns, weights / weights.sum())
    return Comparison(cells, offsets, np.log(cells.counts), 1 / cells.counts)


def _busiest_cells(replies: Replies) -> Cells:
    cells = replies.lawful_cells().commonest(8)
    repeats = np.bincount(cells.probes, cells.counts - 1, 1)[cells.probes]
    order = np.lexsort((cells.probes, -repeats))
    cells = cells.where(order[repeats[order] > 0]).on_cycles()
    return cells.where(np.arange(len(cells.probes)) < MOST_CELLS).on_cycles()


def _conditioned_draws(replies: Replies, cells: Cells) -> tuple[Floats, Floats]:
    """Groups of draws that faced the same choice: each group's cells, and its count in each."""
    drawn = replies.in_order().places_in(cells)
    drawn = drawn[drawn >= 0]
    first = np.unique(drawn, return_index=True)[1]
    choices = (cells.probes[:, None] == cells.probes) & (first <= first[:, None])
    counts = np.zeros(choices.shape)
    for probe in np.unique(cells.probes):
        own = np.flatnonzero(cells.probes == probe)
        own = own[np.argsort(first[own])]
        times: Ints = np.flatnonzero(cells.probes[drawn] == probe)
        times = times[times > first[drawn[times]]]
        np.add.at(counts, (own[np.searchsorted(first[own], times) - 1], drawn[times]), 1)
    return choices.astype(float), counts


def _posterior(design: Floats, choices: Floats, counts: Floats, rng: np.random.Generator) -> Floats:
    """Samples of 1 / T, the biases and the errors, over every size of error."""
    cells, size = design.shape
    totals, barred = counts.sum(axis=1), 1e9 * (choices - 1)

    def log_density(point: Floats, precision: Floats) -> tuple[float, Floats]:
        shares = softmax(design @ point + barred, axis=1)
        return float(np.vdot(counts, np.log(shares + 1e-300)) - precision @ point**2 / 2), shares

    mode, fits = np.zeros(size), []
    for error in reversed(ERROR_SIZES):
        precision = np.repeat([VAGUE**-2, error**-2], [size - cells, cells])
        height, shares = log_density(mode, precision)
        for _ in range(30):  # Newton's method, halving any step that overshoots
            expected = totals @ shares
            information = np.diag(expected) - (shares.T * totals) @ shares
            factor = cholesky(design.T @ information @ design + np.diag(precision))
            slope = (counts.sum(axis=0) - expected) @ design - precision * mode
            step = cho_solve((factor, False), slope)
            if slope @ step < 0.01:
                break
            while (trial := log_density(mode + step, precision))[0] < height - 1e-6:
                step /= 2
            mode, (height, shares) = mode + step, trial
        evidence = height + np.log(precision).sum() / 2 - np.log(factor.diagonal()).sum()
        fits.append((evidence, mode, factor))
    numbers = rng.multinomial(SAMPLES, softmax([evidence for evidence, _, _ in fits]))
    return np.concatenate(
        [
            mode + solve_triangular(factor, rng.standard_normal((size, number))).T
            for number, (_, mode, factor) in zip(numbers, fits, strict=True)
            if number
        ]
    )


def _interval(samples: Floats) -> Interval:
    return Interval(*np.quantile(samples, [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist())


def missing_tokens(replies: Replies) -> tuple[str, ...]:
    """Tokens that were never given, though the owner's model would often have given them."""
    table, cells = replies.table, replies.cells()
    given = np.unique(cells.columns[cells.columns != UNSCORED])
    if not len(given):
        return ()
    asked = np.unique(cells.probes)
    logits = table.owner[asked]
    behind = logits[:, given].max(axis=1, keepdims=True) - logits
    shares = expit(logits - logsumexp(logits[:, given], axis=1, keepdims=True))
    # Each probe adds little, so one that this copy happens to round differently cannot decide.
    expected = np.minimum(replies.draws_of(asked)[:, None] * shares, 3)
    expected = (expected * (behind < 0.5) * ~table.in_prompt[asked]).sum(axis=0)
    missing = np.setdiff1d(np.flatnonzero(expected >= FEWEST_EXPECTED), given)
    return tuple(filter(None, (table.shown[column] for column in missing)))
