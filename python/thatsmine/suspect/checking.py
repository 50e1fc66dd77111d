"""Whether a recorded exchange says what its own request and reply say. Nothing is sent."""

import msgspec

from thatsmine.connection import Connection
from thatsmine.draws import Ask, Exchange
from thatsmine.suspect.dialects import DIALECTS
from thatsmine.suspect.failures import Failure
from thatsmine.suspect.reading import NO_REPLY, Reader, Reply, Unusable, texts_and_causes


def mismatch(
    connection: Connection, ask: Ask, exchange: Exchange, names_model: bool = True
) -> str | None:
    """What is wrong with an exchange, as a clause that begins with "its", or None.

    Format 1 did not record the model that a reply names.
    """
    if not _holds_prompt(connection, exchange.request, ask):
        return "its request does not hold the prompt that was to be asked"
    slots = exchange.slots
    if len(set(slots)) < len(slots) or not all(0 <= slot < ask.count for slot in slots):
        return "its slots are not among the draws that were to be asked for"

    reply = _read(connection, exchange)
    outcomes = reply.outcomes if reply else [Unusable.FAILED] * len(slots)
    texts, causes = texts_and_causes(outcomes[: len(slots)])
    reply = reply or NO_REPLY
    agreements = {
        "texts are": (exchange.texts, exchange.unusable) == (texts, causes)
        and len(texts) == len(slots),
        "count of draws is": exchange.served == len(reply.outcomes),
        "count of prompt tokens is": exchange.prompt_tokens == reply.prompt_tokens,
        "length is": exchange.longer == reply.longer,
        "provider is": exchange.backend == reply.backend,
        "model is": exchange.model == (reply.model if names_model else ""),
        "log-probabilities are": exchange.logprobs == reply.logprobs,
    }
    wrong = next((subject for subject, agrees in agreements.items() if not agrees), None)
    return wrong and f"its {wrong} not what its reply shows"


def _holds_prompt(connection: Connection, request: str, ask: Ask) -> bool:
    try:
        sent = msgspec.json.decode(request, type=dict)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return False
    dialect = DIALECTS[connection.api]
    forms = (dialect.message_fields(ask.content, prefill, ask.system) for prefill in (False, True))
    return any(all(sent.get(name) == value for name, value in form.items()) for form in forms)


def _read(connection: Connection, exchange: Exchange) -> Reply | None:
    if exchange.status is None or exchange.status >= 300:
        return None
    try:
        return Reader(connection).read(exchange.reply, exchange.longer)
    except (Failure, UnicodeError):
        return None
