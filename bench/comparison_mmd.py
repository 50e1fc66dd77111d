"""The MMD test of the model-equality-testing package in bench/comparison.py, on one token."""

import io
from contextlib import redirect_stderr

import numpy as np
from model_equality_testing.algorithm import run_two_sample_test
from model_equality_testing.distribution import CompletionSample
from model_equality_testing.pvalue import two_sample_parametric_bootstrap_pvalue

from comparison_trials import ALPHA, COPIES, load_requests
from support.rehearsal import Host
from thatsmine.simulate.settings import Settings

BUDGETS = (16, 32, 64, 128, 256, 512)  # the statistic takes time in the square of the draws
PROMPTS = 10
RESAMPLES = 100
STATISTIC = "mmd_hamming"


class _Distribution:
    """Random prompts and their first tokens. The package asks only that it can `sample`."""

    def __init__(self, host, probes, rng):
        self._laws, self._rng = [host.law(probe) for probe in probes], rng

    def sample(self, n):
        counts = self._rng.multinomial(n, np.full(PROMPTS, 1 / PROMPTS))
        tokens = [
            self._rng.choice(ids, count, p=shares)
            for (ids, shares), count in zip(self._laws, counts, strict=True)
        ]
        return CompletionSample(np.arange(PROMPTS).repeat(counts), np.concatenate(tokens), PROMPTS)


class _Test:
    """The owner's side: prompts, a reference, and the statistic's null law at each budget."""

    def __init__(self, weights, settings, rng):
        self.probes = rng.choice(len(weights.texts), PROMPTS, replace=False)
        self._reference = _Distribution(Host(weights, settings, rng), self.probes, rng)
        with redirect_stderr(io.StringIO()):  # its progress bars
            self._nulls = {
                n: two_sample_parametric_bootstrap_pvalue(
                    self._reference, n, n, b=RESAMPLES, stat_type=STATISTIC
                )
                for n in BUDGETS
            }

    def rejects(self, sample):
        reference, null = self._reference.sample(sample.N), self._nulls[sample.N]
        p_value, _ = run_two_sample_test(sample, reference, get_pvalue=null, stat_type=STATISTIC)
        return p_value < ALPHA


def mmd(folder, trials, is_told):
    """Unless it is told the host's settings, the reference is the model's own distribution."""
    hosts, tests = load_requests(folder), {}
    for trial in trials:
        settings = trial.settings if is_told else Settings()
        key = trial.scene, is_told and trial.samplers
        if key not in tests:
            tests[key] = _Test(hosts[COPIES[0]], settings, np.random.default_rng([1, trial.scene]))
        host, rng = trial.set_up(hosts)
        served = _Distribution(host, tests[key].probes, rng)
        yield {n: trial.mark(not tests[key].rejects(served.sample(n))) for n in BUDGETS}
