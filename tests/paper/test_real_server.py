"""The paper's estimators against llama-server, serving the owner's F16 file."""

import asyncio

from support.servers import llama_server, proxy
from thatsmine.connection import Connection
from thatsmine.paper import Rule, est, run_candidates
from thatsmine.suspect import Endpoint

TEMPERATURE, BIAS = 0.65, 0.8


def test_est_and_est2_recover_a_hidden_temperature_and_bias(model, study):
    pair = study.pair
    token = study.owner.token(pair.first.context, pair.first.a[0])

    async def run(url):
        async with Endpoint(Connection(base_url=url, concurrency=2)) as suspect:
            # Seeds are fresh on each run, so 2α is this test's rate of false alarms.
            rule = Rule(alpha=1e-4)
            return await run_candidates(
                study.owner, suspect, [est(pair)], rule=rule, max_draws=2400
            )

    with (
        llama_server(model.path, "--temp", TEMPERATURE, "--min-p", 0) as server,
        proxy(server, {"logit_bias": {token: BIAS}}) as url,
    ):
        result = asyncio.run(run(url))
    temperature, (bias,) = result.temperature, result.biases
    assert result.outcome == "consistent" and "may differ" not in result.reason
    assert temperature.low <= TEMPERATURE <= temperature.high
    assert 0 < bias.low <= BIAS <= bias.high
