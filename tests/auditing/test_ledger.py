"""The rules that hold whoever plans an audit, on invented models."""

import numpy as np
import pytest
from msgspec.structs import replace

from support import invented, pools
from support.odd_hosts import Mixture
from support.rehearsal import Host, Weights, like_llama_server, rehearse
from thatsmine.auditing import planning
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.steps import Measure, Read
from thatsmine.auditing.summary import ending_of, summarize
from thatsmine.draws import Answer
from thatsmine.probes.pool import PROBES, ROUND
from thatsmine.procedure import HostFacts, UnsoundStep

TABLES = invented.audit_tables(1, "mine")
NO_FACTS = HostFacts(draws=0, requests=0)


def saying(*texts):
    """A host that gives one of `texts` to every prompt, each as often."""
    prompts = invented.weights(1).texts
    logits = np.zeros((len(prompts), len(texts)), np.float32)
    weights = Weights(prompts, [text.encode() for text in texts], logits, [[-1]] * len(prompts))
    return Host(weights, like_llama_server(top_p=1.0), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("forge", "words"),
    [
        (lambda step: replace(step, probes=[row + ROUND for row in step.probes]), "were due"),
        (lambda step: replace(step, probes=step.probes[:8], counts=step.counts[:8]), "were due"),
        (lambda step: replace(step, counts=[2] * ROUND), "were due"),
        (lambda step: Measure(probes=[0], counts=[1]), "has not matched"),
        (lambda step: Read(table=1, probes=step.probes[:8], counts=[1] * 8), "probes and twins"),
    ],
    ids=["skipped", "no twins", "repeated", "measured", "read"],
)
def test_an_unsound_step_is_refused(forge, words):
    ledger = AuditLedger(TABLES, 0.001)
    step = forge(ledger.due())
    with pytest.raises(UnsoundStep, match=words):
        ledger.settle(step, [Answer(("ant",))] * len(step.probes))


def test_nothing_follows_a_verdict_and_logprobs_follow_nothing():
    ledger = pools.audited(TABLES, invented.host(2))
    with pytest.raises(UnsoundStep, match="after the end"):
        ledger.settle(ledger.due(), [Answer(())] * ROUND)
    begun = pools.audited(TABLES, invented.host(2), max_draws=ROUND)
    with pytest.raises(UnsoundStep, match="turns to logprobs"):
        rehearse(begun, planning.read_logprobs(begun), invented.host(2))


@pytest.mark.parametrize("limit", [0, 1, 13, 24])
def test_a_run_that_is_cut_short_goes_on_to_the_same_end(limit):
    whole = pools.audited(TABLES, invented.host(2))
    ledger = pools.audited(TABLES, host := invented.host(2), max_draws=limit)
    assert "--resume" in summarize(ledger, NO_FACTS).next_step
    rehearse(ledger, planning.decide(ledger), host)
    assert (ledger.ending, ledger.tally.draws) == (Ending.KEEPS_LITTLE, whole.tally.draws)


def test_asking_a_few_probes_again_and_again_proves_nothing():
    ledger = pools.audited(invented.audit_tables(1, "mine", size=ROUND), invented.host(1))
    assert ending_of(ledger, NO_FACTS) is Ending.OUT_OF_PROBES
    assert ledger.tally.draws == 4 * ROUND


def test_an_audit_with_the_weights_searches_on_and_says_what_is_spent():
    def more(spent):
        asked.append(len(spent))
        return invented.pool(1, "mine")

    asked, few = [], invented.audit_tables(1, "mine", size=ROUND)
    ledger = pools.audited(few, invented.host(1), more=more)
    assert (ledger.ending, asked) == (Ending.KEEPS_MOST, [PROBES])
    assert "1 more search followed" in summarize(ledger, NO_FACTS).findings[-1]


def test_a_host_between_the_bounds_is_related():
    other = invented.host(2)
    host = Mixture(invented.weights(1), like_llama_server(), np.random.default_rng(0), other=other)
    tables = [*TABLES, *[invented.pool(1, "mine")] * 20]
    result = summarize(pools.audited(tables, host, alpha=1e-6, max_draws=20_000), NO_FACTS)
    assert result.verdict == "related" and result.kept.low < 0.5 < result.kept.high
    assert min(result.evidence.match, result.evidence.different) >= result.evidence.needed


def test_a_host_that_repeats_itself_is_not_asked_everything_again():
    greedy = invented.host(1, temperature=0.0)
    ledger = pools.audited(invented.audit_tables(1, "mine", size=3 * ROUND), greedy, alpha=1e-30)
    assert ledger.tally.draws == 5 * ROUND
    assert any("greedy" in finding for finding in summarize(ledger, NO_FACTS).findings)


@pytest.mark.parametrize(
    ("host", "ending", "most", "cause"),
    [
        (saying(""), Ending.NO_TOKENS, 48, "first token"),
        (saying("{"), Ending.NO_CHOICES, 48, "'{'"),
        (saying("Hello", "I"), Ending.NO_CHOICES, 48, "drops or rewrites"),
        (saying(*invented.LISTED), Ending.MISSES_TWINS, 400, "very hot"),
        (saying("ant"), Ending.FOLLOWS_PLACE, 192, "by its place"),
    ],
    ids=["silent", "JSON", "lost prompt", "at random", "the first word"],
)
def test_a_hopeless_run_ends_early_with_its_cause(host, ending, most, cause):
    ledger = pools.audited(TABLES, host, more=pytest.fail)
    result = summarize(ledger, NO_FACTS)
    assert (ledger.ending, result.verdict) == (ending, "inconclusive") and host.draws <= most
    assert cause in result.reason and "--max-draws" not in result.next_step


@pytest.mark.parametrize(
    ("file_type", "verdict"), [("Q4_0", "different"), ("Q2_K", "inconclusive")]
)
def test_a_coarse_file_rules_no_host_out(file_type, verdict):
    tables = invented.audit_tables(1, "mine", file_type=file_type)
    assert pools.verdict_of(pools.audited(tables, invented.host(2))) == verdict
    assert pools.verdict_of(pools.read_logprobs(tables, invented.host(2))) == verdict
    assert pools.verdict_of(pools.audited(tables, invented.host(1))) == "match"


def test_placeholder_logprobs_decide_nothing():
    host = invented.host(1)
    host.logprobs = lambda prompt: dict.fromkeys(invented.LISTED, 0.0)
    assert pools.read_logprobs(TABLES, host).ending is Ending.LOGPROBS_UNCLEAR
