"""Running a model, its coarse copies, its other renderings and any rivals on the probes found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.probes.columns import echo_mask, filled, likeliest_tokens, shown_text
from thatsmine.probes.rounding import measure_roughness, measure_rounding
from thatsmine.probes.search import Probe
from thatsmine.probes.table import Origin, ProbeTable, rounded
from thatsmine.probes.variants import another_day, default_system, variants_of
from thatsmine.probes.voice import OpenVoice, Voice, framed

# Five different ways to round. The search sees only the last, so the rest measure it fairly.
REFERENCE_COPIES = ("Q4_K_M", "Q4_0", "Q4_1", "Q2_K", "IQ4_NL")
COLUMNS = 1024
MOST_ADDED_COLUMNS = 2048


def origin_of(voice: Voice) -> Origin:
    model = voice.model
    return Origin(
        name=model.name,
        sha256=model.sha256,
        shards=dict(model.shard_hashes),
        file_type=model.file_type,
        rendering=voice.rendering,
        computation=model.computation,
        default_system=default_system(model, voice.api, voice.rendering),
    )


@dataclass(frozen=True)
class Tabulator:
    """`report` is told the share that is done. A rival's own table need not be `thorough`."""

    voice: Voice
    probes: Sequence[Probe]
    rivals: Sequence[OpenVoice]
    report: Callable[[float], object]
    thorough: bool = True

    def table(self, columns: Ints | None = None) -> ProbeTable:
        voice, model, api = self.voice, self.voice.model, self.voice.api
        texts = [probe.text for probe in self.probes]
        prompts = voice.prompts(texts)
        if columns is None:
            columns = likeliest_tokens(model, prompts[::4], COLUMNS)
        kinds = REFERENCE_COPIES if self.thorough and model.can_quantize else ()
        later = another_day(model, api, voice.rendering) if self.thorough else None
        others = variants_of(model, api, voice.rendering) if self.thorough else {}
        total = 2 + len(kinds) + bool(later) + len(others) + len(self.rivals)
        passes = iter(range(total))

        def progress() -> Callable[[int, int], object]:
            done = next(passes)
            return lambda count, of: self.report((done + count / of) / total)

        def logits(source: Voice, texts: list[str] = texts) -> Floats:
            return rounded(filled(source.logits(texts, columns, progress())))

        in_prompt = np.zeros((len(texts), len(columns)), bool)

        def lawful_logits(source: Voice) -> Floats:
            """Logits that a contradiction may rest on, so the unreliable ones are marked."""
            given = source.logits(texts, columns, progress())
            in_prompt[np.isnan(given) | [np.isin(columns, t) for t in source.prompts(texts)]] = True
            return rounded(filled(given))

        owner, transplanted = lawful_logits(voice), logits(voice, self._transplanted())
        copies, rivals = {}, {}
        for kind in kinds:  # one at a time, each deleted before the next: they can be gigabytes
            with model.quantized(kind) as copy:
                copies[kind] = logits(replace(voice, model=copy))
        rounding = measure_rounding(owner, copies.values(), in_prompt, model.file_type)
        if later:  # a host's date is seldom ours, and no token count would show it
            copies["another day"] = logits(replace(voice, rendering=later))
        variants = {
            name: (lawful_logits if other.extra_tokens else logits)(
                replace(voice, rendering=other.rendering)
            )
            for name, other in others.items()
        }
        pieces = [model.vocabulary.pieces[token] for token in columns]
        for number, open_rival in enumerate(self.rivals, 1):
            with open_rival() as rival:
                name = f"{number} {rival.model.name}"
                rivals[name] = rounded(rival.logits_by_text(texts, pieces, progress()))
        sent = tuple(framed(text, api) for text in texts)
        return ProbeTable(
            origin=origin_of(voice),
            api=api,
            rounding=rounding,
            shown=tuple(shown_text(model, token) for token in columns),
            token_ids=tuple(columns.tolist()),
            variant_tokens={n: v.extra_tokens for n, v in others.items() if v.extra_tokens},
            texts=sent,
            families=np.array([probe.family for probe in self.probes]),
            searched=np.array([probe.searched for probe in self.probes]),
            prompt_tokens=np.array([len(tokens) for tokens in prompts]),
            roughness=measure_roughness(owner, copies.values()),
            in_prompt=in_prompt,
            echoes=echo_mask(model, sent, columns),
            owner=owner,
            plain=self._plain(owner),
            bare=self._bare(columns),
            meaning=transplanted - self._plain(transplanted),
            copies=copies,
            rivals=rivals,
            variants=variants,
            variant_plains={name: self._plain(layer) for name, layer in variants.items()},
        )

    def widened(self, table: ProbeTable, texts: list[str]) -> ProbeTable:
        """`table` with columns added for the tokens that display as `texts`."""
        showing = self.voice.model.vocabulary.ids_showing
        ids = [token for text in texts for token in showing(text) + showing(" " + text)]
        added = np.setdiff1d(ids, table.token_ids)[:MOST_ADDED_COLUMNS].astype(np.intp)
        return self.table(np.concatenate([table.token_ids, added])) if len(added) else table

    def _plain(self, logits: Floats) -> Floats:
        """For each probe, the mean of its family's plain probes."""
        families = np.array([probe.family for probe in self.probes])
        is_plain = np.array([not probe.searched for probe in self.probes])
        members = (np.arange(families.max() + 1)[:, None] == families) & is_plain
        return rounded((members / members.sum(axis=1, keepdims=True) @ logits)[families])

    def _bare(self, columns: Ints) -> Floats:
        requests, places = np.unique([p.request for p in self.probes], return_inverse=True)
        return rounded(filled(self.voice.logits(requests.tolist(), columns)))[places]

    def _transplanted(self) -> list[str]:
        requests = {probe.family: probe.request for probe in self.probes}
        return [requests[(p.family + 1) % len(requests)] + p.tail for p in self.probes]
