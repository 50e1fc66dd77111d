"""Real searches and real hosts' logits, kept in a folder so that the studies can share them.

    PYTHONPATH=tests python bench/stage.py FOLDER OWNER SEED [HOST ...]

A host is `model[:quantization][@disguise]`, such as `135m:Q4_K_M@3` or `135m@Alpaca`. A disguise is
a template's name or a system prompt's number. A model is a name in `support.models`, or a fine-tune
that bench/fine_tunes.py has left in the folder.
"""

import os
import pickle
import sys
import time
from pathlib import Path

from support import disguises, models, pools
from thatsmine.fingerprint import file
from thatsmine.model import Model

THREADS = int(os.environ.get("THREADS", "0")) or None


class Stage:
    def __init__(self, folder, owner, seed):
        self.root, self.owner, self.seed = Path(folder), owner, seed
        self.folder = self.root / f"{owner}-seed-{seed}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.api = "completions" if "gpt2" in owner else "chat"
        path = self.folder / "owner.fingerprint"
        if not path.exists():
            began = time.monotonic()
            with Model(models.path(owner), threads=THREADS) as model:
                recipe = {"api": self.api, "seed": seed, "fresh": True, "cached": False}
                file.save(pools.preparation(model, THREADS, **recipe).fingerprint(), path)
            print(f"{self.folder.name}: enrolled in {time.monotonic() - began:.0f} s", flush=True)
        self.tables = file.load(path).tables
        self.pool = self.tables[1]

    @classmethod
    def all_in(cls, folder):
        names = sorted(path.parent.name for path in Path(folder).glob("*/owner.fingerprint"))
        return [cls(folder, *name.split("-seed-")) for name in names]

    @property
    def hosts(self):
        """Those whose logits have been computed."""
        return sorted(path.stem for path in self.folder.glob("*.logits"))

    def weights(self, host):
        path = self.folder / f"{host}.logits"
        if not path.exists():
            served, _, disguise = host.partition("@")
            name, _, quant = served.partition(":")
            tuned = self.root / f"{name}.gguf"
            source = tuned if tuned.exists() else models.path(name, quant or None)
            prompts, rendering = pools.prompts_of(self.pool), rendering_of(disguise)
            found = pools.weights_on(prompts, source, self.api, THREADS, **rendering)
            path.write_bytes(pickle.dumps(found))
        return pools.compacted(pickle.loads(path.read_bytes()))


def rendering_of(disguise):
    if disguise.isdigit():
        return {"system": disguises.SYSTEM_PROMPTS[int(disguise)]}
    return {"template": disguises.TEMPLATES[disguise]} if disguise else {}


if __name__ == "__main__":
    folder, owner, seed, *hosts = sys.argv[1:]
    stage = Stage(folder, owner, int(seed))
    for host in hosts:
        probes, twins, chosen = pools.rates(stage.pool, pools.usual_host(stage.weights(host)))
        figures = f"{probes:.2f} / {twins:.2f} = {probes / twins:.2f}, {chosen:.0%} choose a word"
        print(f"{stage.folder.name} {host}: {figures}", flush=True)
