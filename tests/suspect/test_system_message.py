"""An ask's system message, in every chat API."""

import pytest

from support.mock_host import MockHost, error
from thatsmine.draws import Ask
from thatsmine.methods import PROMPT_KINDS


@pytest.mark.parametrize("api", [api for api, kind in PROMPT_KINDS.items() if kind == "chat"])
def test_a_system_message_is_sent_only_when_asked_for(api):
    host = MockHost()
    _, answers = host.draw([Ask("One.", 1)], [Ask("Two.", 1, "Be kind.")], api=api)
    assert all(answer.texts[0] for answer in answers)
    assert ["Be kind." in str(body) for body in host.bodies] == [False, True]
    assert "Two." in str(host.bodies[1])


def test_a_host_that_refuses_system_messages_only_leaves_those_draws_unusable():
    host = MockHost(lambda body: error(400) if len(body["messages"]) > 1 else None)
    asks = [Ask(f"Probe {number}.", 16, "Be kind.") for number in range(14)]
    _, answers = host.draw([Ask("One.", 1)], asks)
    assert [answer.texts for answer in answers[1:]] == [(None,) * 16] * 14
