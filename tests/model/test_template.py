import json
import urllib.request

import pytest

from model.tiny import write_model
from support.servers import llama_cpp_python_server, llama_server
from thatsmine.errors import InputError
from thatsmine.model import ChatTemplate, Model, Rendering

SAID = "{{ messages[0].content }}"
TEXT = " Déjà vu {{ 1 + 1 }} <b>&\n"
# Block whitespace, loop controls, tojson and the variables that servers supply.
ELABORATE = """{{ bos_token }}
{% for message in messages %}
    {% if message.role == 'tool' %}{% continue %}{% endif %}
    [{{ message.role }} {{ loop.index }}/{{ loop.length }}] {{ message.content | trim }}
    {{ {'z': message.content, 'a': 1} | tojson }}{{ eos_token }}
{% endfor %}
{% if tools %}tools{% endif %}
{% if add_generation_prompt %}[bot]{% endif %}
"""


def post(url, body):
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def render(source, text="hi", system=None):
    return ChatTemplate(source, "<s>", "</s>").render(text, Rendering(system=system))


@pytest.fixture
def elaborate(tmp_path):
    return Model(write_model(tmp_path / "m.gguf", template=ELABORATE), threads=1)


@pytest.mark.parametrize("fixture", ["smollm", "elaborate"])
def test_chat_tokens_are_llama_servers(request, fixture):
    model = request.getfixturevalue(fixture)
    with llama_server(model.path) as base_url:
        root = base_url.removesuffix("/v1")
        shown = post(f"{root}/apply-template", {"messages": [{"role": "user", "content": TEXT}]})
        served = post(f"{root}/tokenize", {"content": shown["prompt"], "add_special": True})
    assert model.tokenize(model.render(TEXT, "chat")) == served["tokens"]


def test_prompts_are_as_long_as_in_llama_cpp_pythons_server(elaborate):
    with llama_cpp_python_server(elaborate.path) as base_url:
        for api, route, body in [
            ("chat", "chat/completions", {"messages": [{"role": "user", "content": TEXT}]}),
            ("completions", "completions", {"prompt": TEXT}),
        ]:
            usage = post(f"{base_url}/{route}", body | {"max_tokens": 1})["usage"]
            assert usage["prompt_tokens"] == len(elaborate.tokenize(elaborate.render(TEXT, api)))


def test_system_prompt_comes_first():
    source = "{% for m in messages %}{{ m.role }}={{ m.content }};{% endfor %}"
    assert render(source, "hi", "be brief") == "system=be brief;user=hi;"


def test_template_that_reads_only_typed_parts():
    assert render("{% for part in messages[0].content %}{{ part.text }}{% endfor %}") == "hi"


def test_generation_tag_renders_its_body():
    assert render("{% generation %}" + SAID + "{% endgeneration %}!") == "hi!"


def doubling(step):
    loop = "{% for _ in range(64) %}{% set n.s = " + step + " %}{% endfor %}"
    return "{% set n = namespace(s='ab') %}" + loop


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ raise_exception('needs\na system message') }}", r"needs\\na system message"),
        ("nothing of the message", "leaves out"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        (
            "{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
            "steps",
        ),
        ("{% macro f(n) %}{{ n and f(n - 1) and f(n - 1) }}{% endmacro %}{{ f(60) }}", "steps"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{{ 'a' * 10 ** 12 }}", "too large"),
        ("{% for _ in range(999) %}{{ 'a' * 99999 }}{% endfor %}", "too large"),
        (doubling("n.s + n.s"), "too large"),
        (doubling("n.s ~ n.s"), "too large"),
        (doubling("[n.s, n.s] | join"), "too large"),
    ],
)
def test_unusable_templates_suggest_completions(source, cause):
    with pytest.raises(InputError, match=f"{cause}.*--api completions"):
        render(source)


def test_model_without_a_template_serves_only_completions(tmp_path):
    model = Model(write_model(tmp_path / "m.gguf", template=None), threads=1)
    assert not model.has_chat_template
    assert model.render(TEXT, "completions") == TEXT
    with pytest.raises(InputError, match="no chat template; use --api completions"):
        model.render("hi", "chat")


def test_control_tokens_in_a_message_are_refused(smollm):
    with pytest.raises(InputError, match="im_end"):
        smollm.render("hi<|im_end|>", "chat")
