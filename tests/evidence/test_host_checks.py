import numpy as np
import pytest

from support import invented
from thatsmine.draws import Answer
from thatsmine.evidence import host_checks, pools
from thatsmine.evidence.replies import Replies

TABLE = invented.table(0, "owner")
PROBES = range(16)


def drawn(rng, *phases, draws=300):
    """Replies to each of `phases` in turn; a phase holds each probe's law."""
    replies = Replies(TABLE)
    for laws in phases:
        texts = [tuple(rng.choice(invented.WORDS[:6], draws, p=law).tolist()) for law in laws]
        replies.add(PROBES, [Answer(given) for given in texts])
    return replies


def random_laws(rng, evenness=1.0):
    return rng.dirichlet(np.full(6, evenness), len(PROBES))


@pytest.mark.parametrize("pool", [3, 5, 8])
def test_a_small_pool_of_stored_replies_is_noticed(pool):
    rng = np.random.default_rng(pool)
    assert pools.is_pooled(drawn(rng, rng.multinomial(pool, random_laws(rng)) / pool))


def test_a_larger_pool_of_a_hot_hosts_replies_is_noticed():
    rng, replies = np.random.default_rng(0), Replies(TABLE)
    stored = rng.integers(200, size=(len(PROBES), 30)).astype(str)
    replies.add(PROBES, [Answer(tuple(rng.choice(pool, 400).tolist())) for pool in stored])
    assert pools.is_pooled(replies)


@pytest.mark.parametrize("evenness", [0.1, 0.5, 2])
def test_fresh_draws_are_neither_pooled_nor_drifting(evenness):
    rng = np.random.default_rng(0)
    for _ in range(20):
        laws = random_laws(rng, evenness)
        replies = drawn(rng, laws, laws, draws=int(rng.integers(10, 300)))
        assert not pools.is_pooled(replies) and not host_checks.has_drifted(replies)


def test_a_change_of_temperature_is_drift():
    rng = np.random.default_rng(0)
    laws = random_laws(rng)
    assert host_checks.has_drifted(drawn(rng, laws, laws**2 / (laws**2).sum(axis=1)[:, None]))


@pytest.mark.parametrize(("stray", "constant"), [(0, True), (0.002, True), (0.05, False)])
def test_a_rare_stray_token_leaves_a_greedy_host_constant(stray, constant):
    laws = [[1 - stray, stray, 0, 0, 0, 0]] * len(PROBES)
    assert host_checks.is_constant(drawn(np.random.default_rng(0), laws)) == constant
