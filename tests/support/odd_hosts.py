"""Simulated hosts that sample in ways outside the law."""

import numpy as np

from support.rehearsal import Host


class DynamicTemperature(Host):
    """llama.cpp's: from T = 0.3 on a sure prompt to 1.5 on an open one. Give it T = 1."""

    def law(self, probe):
        tokens, shares = super().law(probe)
        openness = -(shares @ np.log(shares)) / np.log(max(len(shares), 2))
        shares = shares ** (1 / (0.3 + 1.2 * openness))
        return tokens, shares / shares.sum()


class Xtc(Host):
    """llama.cpp's XTC: half of the time, of the tokens above 0.1 only the least likely stays."""

    def law(self, probe):
        tokens, shares = super().law(probe)
        likely = shares >= 0.1
        rest = np.where(likely & (shares > shares[likely].min(initial=1)), 0, shares)
        return tokens, (shares + rest / rest.sum()) / 2


class PooledCache(Host):
    """A gateway that keeps a few old replies to each prompt, and serves one of them at random."""

    POOL = 8

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self._pools = {}

    def law(self, probe):
        if probe not in self._pools:
            tokens, shares = super().law(probe)
            counts = self._rng.multinomial(
                self.POOL, shares.astype(float) / shares.sum(dtype=float)
            )
            self._pools[probe] = tokens[counts > 0], counts[counts > 0] / self.POOL
        return self._pools[probe]


class Instructed(Host):
    """Adds a system prompt of its own, unless the request has one: then `uninstructed` answers."""

    uninstructed: Host

    def serve(self, ask, count):
        return (self.uninstructed if ask.system else self).answer(ask.prompt, count)
