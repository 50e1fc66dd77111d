"""Simulated hosts that sample in ways outside the law."""

from functools import partial

import msgspec
import numpy as np
from scipy.special import entr, softmax

from support.rehearsal import Host, like_llama_server
from thatsmine.simulate.settings import Settings


def _heated(shares, temperature):
    weights = (shares / shares.max()) ** (1 / max(temperature, 1e-3))
    return weights / weights.sum()


def xtc(shares, temperature, chance=0.5, threshold=0.1):
    """llama.cpp's XTC: at times, of the tokens above the threshold only the least likely stays."""
    rest = np.where(shares > shares[shares >= threshold].min(initial=1), 0, shares)
    return (1 - chance) * _heated(shares, temperature) + chance * _heated(rest, temperature)


def dynamic_temperature(shares, temperature, spread=0.6):
    """llama.cpp's: colder on a sure prompt, and hotter on an open one."""
    openness = entr(shares).sum() / np.log(max(len(shares), 2))
    return _heated(
        shares, np.interp(openness, (0, 1), (temperature - spread, temperature + spread))
    )


def adaptive_p(shares, temperature, target=0.4):
    """llama.cpp's, at a reply's first token: it prefers probabilities near the target."""
    distances = np.abs(_heated(shares, temperature) - target) / 0.3
    return softmax(-10 * distances**2 / (1 + distances))


class Reweighing(Host):
    """`reweigh(shares, temperature)` follows truncation, in the place of the temperature."""

    def __init__(self, weights, settings, rng, noise=0.0, *, reweigh):
        super().__init__(weights, msgspec.structs.replace(settings, temperature=1.0), rng, noise)
        self._reweigh = partial(reweigh, temperature=settings.temperature)

    def law(self, probe):
        tokens, shares = super().law(probe)
        return tokens, self._reweigh(shares.astype(float))


class PooledCache(Host):
    """A gateway that keeps `size` old replies to each prompt, and serves one of them at random.

    It ignores system messages, so a recheck does not expose it.
    """

    def __init__(self, *arguments, size):
        super().__init__(*arguments)
        self._size, self._pools = size, {}

    def law(self, probe):
        if probe not in self._pools:
            tokens, shares = super().law(probe)
            counts = self._rng.multinomial(self._size, _heated(shares.astype(float), 1))
            self._pools[probe] = tokens[counts > 0], counts[counts > 0] / self._size
        return self._pools[probe]


class Restarting(Host):
    """Ignores seeds, and restarts its generator after every `period` draws."""

    def __init__(self, *arguments, period):
        super().__init__(*arguments)
        self._stream = self._rng.random(period)

    def random(self, count):
        return self._stream.take(self.draws + np.arange(count), mode="wrap")

    def answer(self, prompt, count):
        return super().answer(prompt, count, self)


class Watermarking(Host):
    """Adds 2 to the logits of half of the tokens, chosen by the prompt as a keyed hash would."""

    def _noisy_logits(self, probe):
        logits = super()._noisy_logits(probe)
        return logits + 2 * self._rng.integers(2, size=len(logits))


class Mixture(Host):
    """Sends a `share` of its requests to another host, and names neither."""

    def __init__(self, *arguments, other, share=0.5):
        super().__init__(*arguments)
        self._other, self._share = other, share

    def answer(self, prompt, count):
        own, others = super().answer(prompt, count), self._other.answer(prompt, count)
        sent = self._rng.random(count) < self._share
        texts = tuple(
            b if away else a for a, b, away in zip(own.texts, others.texts, sent, strict=True)
        )
        return msgspec.structs.replace(own, texts=texts)


class Instructed(Host):
    """Adds a system prompt of its own, unless the request has one: then `uninstructed` answers."""

    uninstructed: Host

    def serve(self, ask, count):
        return (self.uninstructed if ask.system else self).answer(ask.prompt, count)


def _reweighing(reweigh, **parameters):
    return partial(Reweighing, reweigh=partial(reweigh, **parameters))


_USUAL, _HOT = like_llama_server(), like_llama_server(temperature=1.3)
_WIDE = like_llama_server(temperature=1.0, top_p=1.0, min_p=0.02)

# Each is a kind of host, and its other settings.
ODD_HOSTS = {
    "XTC": (_reweighing(xtc), _USUAL),
    "XTC, min-p 0.02": (_reweighing(xtc), _WIDE),
    "XTC, T 1.3": (_reweighing(xtc), _HOT),
    "dynamic temperature": (_reweighing(dynamic_temperature, spread=1.0), _WIDE),
    "adaptive-p 0.55": (_reweighing(adaptive_p, target=0.55), _USUAL),
    "adaptive-p 0.4": (_reweighing(adaptive_p), like_llama_server(temperature=1.0)),
    "adaptive-p 0.3": (_reweighing(adaptive_p, target=0.3), like_llama_server(temperature=1.0)),
    "Mirostat": (Host, Settings(temperature=0.8, mirostat=2)),
    "pool of 20": (partial(PooledCache, size=20), _USUAL),
    "pool of 50": (partial(PooledCache, size=50), _USUAL),
    "pool of 200": (partial(PooledCache, size=200), _USUAL),
    "pool of 30, T 1.5, no truncation": (partial(PooledCache, size=30), Settings(temperature=1.5)),
    "pool of 1": (partial(PooledCache, size=1), _USUAL),
    "watermark": (Watermarking, _USUAL),
    "fixed seed": (partial(Restarting, period=1), _USUAL),
    "restarts every 20 draws": (partial(Restarting, period=20), _USUAL),
    "restarts every 200 draws": (partial(Restarting, period=200), _USUAL),
}


def odd_host(name, weights, rng, noise=0.0):
    kind, settings = ODD_HOSTS[name]
    return kind(weights, settings, rng, noise)
