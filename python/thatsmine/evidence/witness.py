"""What a copy would say and another model would not: the thing that a bet on `match` backs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.optimize import nnls

from thatsmine.arrays import Flags, Floats, Ints
from thatsmine.evidence.decoding import fit_decoding, forms_of_owner
from thatsmine.evidence.replies import NO_TEXT, Draws, Replies
from thatsmine.evidence.truncation import Truncation
from thatsmine.probes.table import SHARED_MEANING, ProbeTable, stranger_logits
from thatsmine.procedure import UnsoundStep

# The families that take part, so that a stranger's luck on a few requests decides nothing.
PANEL, WIDE_PANEL = 16, 32


class WitnessTerms(msgspec.Struct, frozen=True):
    """A guess at the host, and the probes to try it on. The witness follows from their rows."""

    panel: list[int]
    columns: list[int]
    blend: dict[str, float]  # the weight of each copy and variant, beside the owner's logits
    bias: list[float]  # by column
    sampler: Truncation
    coverage: list[float]  # by probe, the share of the host's replies that fall in `columns`


@dataclass(frozen=True, slots=True)
class Pairs:
    """Units as a witness sees them. `cells` and `known` have a line for each of the two draws."""

    rows: Ints
    cells: Ints  # indices into the witness's arrays, flattened
    known: Flags  # whether the draw is among the witness's columns, and so has a cell at all
    same: Flags  # whether both draws show one outcome


@dataclass(frozen=True, slots=True)
class Witness:
    """A bet fixed before its draws. Each unit is two draws of one of `probes`, picked at random."""

    probes: Ints
    columns: Ints
    peculiar: Floats  # w, of mean square 1
    expected: Floats  # m
    size: float  # s: the guess at √E‖p − m‖²

    def pairs(self, draws: Draws, column_of: Ints) -> Pairs:
        """`draws` come two by two, each unit's from one of `probes`."""
        rows = _places_among(self.probes, draws.probes[::2])
        # NumPy is slow to sum along a short last axis.
        drawn = np.ascontiguousarray(draws.symbols.reshape(-1, 2).T)
        places = _places_among(self.columns, column_of).take(drawn)
        known = places >= 0
        first, second = np.where(known, -1 - places, drawn)  # a column's texts are one outcome
        same = (first == second) & (first != NO_TEXT)
        return Pairs(rows, rows * len(self.columns) + places, known, same)

    def moments(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """For each unit, estimates of ⟨p, w⟩ and of (‖p − m‖²/s + s‖w‖²)/2."""
        along = (self.peculiar.take(pairs.cells) * pairs.known).sum(axis=0) / 2
        guessed = (self.expected.take(pairs.cells) * pairs.known).sum(axis=0)
        return along, self._spread(pairs.same - guessed, pairs.rows)

    def greatest_losses(self, margin: float) -> Floats:
        """For each probe, minus the least that a unit can score: twice the worst token."""
        worth = self.peculiar + margin * self.expected / self.size
        spread = self._spread(1.0, np.arange(len(self.probes)))
        losses: Floats = margin * spread - np.minimum(worth.min(axis=1), 0)
        return losses

    def _spread(self, drawn: Floats | float, rows: Ints) -> Floats:
        known = (self.expected**2 / self.size + self.peculiar**2 * self.size).sum(axis=1)
        spread: Floats = (drawn / self.size + known[rows]) / 2
        return spread


def _places_among(listed: Ints, wanted: Ints) -> Ints:
    """The index in `listed` of each number wanted, or -1. That of `UNSCORED` is always -1."""
    place_of = np.full(max(listed.max(), wanted.max()) + 2, -1)
    place_of[listed] = np.arange(len(listed))
    return place_of[wanted]


def choose_witness(replies: Replies, *, with_variants: bool, wide: bool = False) -> WitnessTerms:
    """The probes on which a copy, decoded as the host seems to decode, is most peculiar."""
    table = replies.table
    others = forms_of_owner(table, with_variants=with_variants)
    decoding = fit_decoding(replies, list(others.values()), 2 if with_variants else 1)
    blend = {name: w for name, w in zip(others, decoding.blend.tolist(), strict=True) if w}
    probes, columns = np.flatnonzero(table.searched), decoding.columns
    copy, strangers = _predictions(
        table, probes, columns, blend, lambda logits: decoding.predict(logits, probes)
    )
    lead = np.maximum(copy - np.max(strangers, axis=0), 0) * ~table.echoes[np.ix_(probes, columns)]
    merit = np.full(len(table.texts), -1.0)
    merit[probes] = (lead**2).sum(axis=1)
    panel = table.best_of_each_family(merit, WIDE_PANEL if wide else PANEL)
    bias = decoding.bias.astype(float).round(3).tolist()
    coverage = decoding.coverage[panel, 0].astype(float).round(3).tolist()
    return WitnessTerms(panel.tolist(), columns.tolist(), blend, bias, decoding.sampler, coverage)


def build_witness(table: ProbeTable, terms: WitnessTerms) -> Witness:
    probes, columns = _checked_cells(table, terms)
    coverage, bias = np.array(terms.coverage)[:, None], np.array(terms.bias)
    copy, strangers = _predictions(
        table, probes, columns, terms.blend, lambda z: coverage * terms.sampler.predict(z + bias)
    )
    echoes = table.echoes[np.ix_(probes, columns)]
    controls = np.stack([copy * echoes, *(stranger * ~echoes for stranger in strangers)])
    controls = (controls - controls.mean(axis=1, keepdims=True)).reshape(len(controls), -1).T
    varying = (copy - copy.mean(axis=0)).ravel()
    # No weight may be negative: the difference of two controls would hold the quirk itself.
    fitted = controls @ nnls(controls, varying)[0]
    peculiar = (varying - fitted).reshape(copy.shape)
    size = max(float(np.linalg.norm(peculiar)) / len(probes) ** 0.5, 1e-6)
    return Witness(probes, columns, peculiar / size, copy - peculiar, size)


def _predictions(
    table: ProbeTable,
    probes: Ints,
    columns: Ints,
    blend: Mapping[str, float],
    decode: Callable[[Floats], Floats],
) -> tuple[Floats, list[Floats]]:
    """The replies to expect of a copy, and of other models behind the same system prompt."""

    def cut(logits: Floats) -> Floats:
        return logits.take(probes, axis=0).take(columns, axis=1)

    def shift(base: Floats, layers: Mapping[str, Floats]) -> Floats:
        parts = [w * (cut(layers[name]) - base) for name, w in blend.items() if name in layers]
        return sum(parts, np.zeros_like(base))

    owner, plain = cut(table.owner), cut(table.plain)
    prompted, moved = owner + shift(owner, table.variants), shift(plain, table.variant_plains)
    strangers = [
        stranger_logits(prompted, plain + moved),
        cut(table.bare) + moved,
        plain + moved + SHARED_MEANING * cut(table.meaning),
        *map(cut, table.rivals.values()),
    ]
    return decode(prompted + shift(owner, table.copies)), [decode(z) for z in strangers]


def _checked_cells(table: ProbeTable, terms: WitnessTerms) -> tuple[Ints, Ints]:
    probes, columns = np.array(terms.panel, np.intp), np.array(terms.columns, np.intp)
    if not (len(probes) == len(set(table.families[probes].tolist())) >= PANEL):
        raise UnsoundStep(f"its witness does not span {PANEL} families")
    sound = (
        len(terms.coverage) == len(probes)
        and len(terms.bias) == len(columns) > 0
        and (np.diff(columns, prepend=-1, append=len(table.shown)) > 0).all()
        and terms.sampler.sharpness > 0
        and terms.blend.keys() <= table.copies.keys() | table.variants.keys()
        and all(0 <= share <= 2 for share in (*terms.blend.values(), *terms.coverage))
    )
    if not sound:
        raise UnsoundStep("its witness is no decoding of the model")
    return probes, columns
