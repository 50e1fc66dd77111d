"""An audit whose draws come through the caller's own client.

python examples/own_transport.py model.fingerprint https://host.example/v1 served-name
"""

import json
import sys
from urllib.request import Request, urlopen

import thatsmine

model, base_url, served_name = sys.argv[1:]


def first_token(ask: thatsmine.Ask) -> str | None:
    fields = {"model": served_name, "messages": ask.messages, "max_tokens": 1}
    if session.thinking_off:  # as llama-server and vLLM take it
        fields["chat_template_kwargs"] = {"enable_thinking": False}
    body = json.dumps(fields).encode()
    request = Request(f"{base_url}/chat/completions", body, {"Content-Type": "application/json"})
    with urlopen(request, timeout=60) as reply:
        return json.load(reply)["choices"][0]["message"]["content"] or None


with thatsmine.start_audit(model, base_url, served_name=served_name) as session:
    if session.prefill:
        sys.exit("This model always reasons, and this client cannot begin its replies for it.")
    while asks := session.next_round():
        drawn = [tuple(first_token(ask) for _ in range(ask.count)) for ask in asks]
        session.feed([thatsmine.Answer(texts) for texts in drawn])
    print(session.result())
