"""Running the owner's model, its coarse copies and any rivals on the probes that were found."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.cache import cache_folder
from thatsmine.model import Model, quantize
from thatsmine.probes.search import Probe, echo_mask, framed, likeliest_tokens
from thatsmine.probes.table import ProbeTable

# Four different ways to round. The search sees none of them, so they measure the tolerance fairly.
REFERENCE_COPIES = ("Q4_K_M", "Q4_0", "IQ4_NL", "Q2_K")
COLUMNS = 2048
MOST_ADDED_COLUMNS = 2048
ABSENT = -30.0  # the logit of a token that a rival's vocabulary lacks


@dataclass(frozen=True)
class Tabulator:
    """`report` is told the share of the work that is done."""

    model: Model
    api: str
    probes: Sequence[Probe]
    rivals: Sequence[Path]
    open_model: Callable[[Path], Model]
    report: Callable[[float], object]

    def table(self, columns: Ints | None = None) -> ProbeTable:
        model = self.model
        texts = [framed(probe.text, self.api) for probe in self.probes]
        prompts = [model.render(text, self.api) for text in texts]
        tokens = [model.tokenize(prompt) for prompt in prompts]
        if columns is None:
            columns = likeliest_tokens(model, prompts[::4], COLUMNS)
        passes = iter(range(total := 2 + len(REFERENCE_COPIES) + len(self.rivals)))

        def logits(source: Model, rendered: list[str], ids: Ints) -> Floats:
            done = next(passes)
            rows = source.logits(rendered, ids, lambda n, of: self.report((done + n / of) / total))
            centred: Floats = rows - rows.max(axis=1, keepdims=True)
            return centred

        def rival_logits(path: Path) -> Floats:
            with self.open_model(path) as rival:
                ids_of = {piece: token for token, piece in enumerate(rival.vocabulary.pieces)}
                ids = np.array(
                    [ids_of.get(model.vocabulary.pieces[token], -1) for token in columns]
                )
                renderer = rival if rival.has_chat_template else model
                rendered = [renderer.render(text, self.api) for text in texts]
                rows = logits(rival, rendered, np.maximum(ids, 0))
            return np.where(ids >= 0, rows, ABSENT)

        return ProbeTable(
            api=self.api,
            texts=tuple(texts),
            families=np.array([probe.family for probe in self.probes]),
            searched=np.array([probe.searched for probe in self.probes]),
            prompt_tokens=np.array([len(ids) for ids in tokens]),
            token_ids=columns,
            shown=tuple(self._shown(token) for token in columns),
            in_prompt=np.array([np.isin(columns, ids) for ids in tokens]),
            echoes=echo_mask(model, texts, columns),
            rivals={
                f"{index} {path.name}": rival_logits(path) for index, path in enumerate(self.rivals)
            },
            owner=logits(model, prompts, columns),
            transplanted=logits(model, self._transplanted(), columns),
            copies={kind: logits(copy, prompts, columns) for kind, copy in self._copies()},
            file_type=model.file_type,
        )

    def widened(self, table: ProbeTable, texts: list[str]) -> ProbeTable:
        """`table` with columns added for the tokens that display as `texts`."""
        showing = self.model.vocabulary.ids_showing
        ids = [token for text in texts for token in showing(text) + showing(" " + text)]
        added = np.setdiff1d(ids, table.token_ids)[:MOST_ADDED_COLUMNS].astype(np.intp)
        return self.table(np.concatenate([table.token_ids, added])) if len(added) else table

    def _transplanted(self) -> list[str]:
        requests = {probe.family: probe.request for probe in self.probes}
        moved = [replace(p, request=requests[(p.family + 1) % len(requests)]) for p in self.probes]
        return [self.model.render(framed(p.text, self.api), self.api) for p in moved]

    def _copies(self) -> Iterator[tuple[str, Model]]:
        """One at a time, each deleted before the next is made: they can be gigabytes."""
        for kind in REFERENCE_COPIES:
            with tempfile.TemporaryDirectory(dir=cache_folder("scratch")) as folder:
                path = Path(folder) / f"{kind}.gguf"
                quantize(self.model.path, kind, path)
                with self.open_model(path) as copy:
                    yield kind, copy

    def _shown(self, token: int) -> str:
        vocabulary = self.model.vocabulary
        text = vocabulary.pieces[token].decode(errors="replace")
        # A byte token can spell what a whole token does. Models all but never choose the byte.
        twins = [twin for twin in vocabulary.ids_showing(text) if twin != token]
        is_whole = len(twins) == 1 and len(text) == 1 and twins[0] < token
        return text if "\N{REPLACEMENT CHARACTER}" not in text and (not twins or is_whole) else ""
