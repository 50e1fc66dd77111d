import pytest

from model.tiny import BOS, write_model
from support.servers import llama_cpp_python_server, llama_server, post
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


def render(source, text="hi", system=None):
    return ChatTemplate(source, "<s>", "</s>").render(text, Rendering(system=system))


@pytest.fixture
def elaborate(tmp_path):
    return Model(write_model(tmp_path / "m.gguf", template=ELABORATE), threads=1)


def served_tokens(base_url, system=None, **fields):
    root = base_url.removesuffix("/v1")
    turns = [("system", system), ("user", TEXT)]
    messages = [{"role": role, "content": said} for role, said in turns if said]
    shown = post(f"{root}/apply-template", {"messages": messages, **fields})
    return post(f"{root}/tokenize", {"content": shown["prompt"], "add_special": True})["tokens"]


@pytest.mark.parametrize("fixture", ["smollm", "elaborate"])
def test_chat_tokens_are_llama_servers(request, fixture):
    model = request.getfixturevalue(fixture)
    with llama_server(model.path) as url:
        for system in (None, "Be brief."):
            assert model.prompt(TEXT, "chat", Rendering(system)) == served_tokens(url, system)


def test_no_system_turn_is_llama_servers_chatml(smollm, models):
    with llama_server(models.path("135m-base")) as url:
        served = served_tokens(url)
    assert smollm.prompt(TEXT, "chat", Rendering(system="")) == served
    assert smollm.prompt(TEXT, "chat") != served


def test_given_template_is_rendered_as_llama_server_does(tiny):
    source = (
        "{% for m in messages if m.role != 'system' %}{{ '[' + m.role + absent + ']' }}"
        "{{ m.content }}{% endfor %}{% if not enable_thinking %}<think></think>{% endif %}"
    )
    with llama_server(tiny.path, "--chat-template", source) as url:
        for thinking in (True, False):
            served = served_tokens(url, "Hm.", chat_template_kwargs={"enable_thinking": thinking})
            rendering = Rendering("Hm.", thinking=thinking, template=source)
            assert tiny.prompt(TEXT, "chat", rendering) == served


def turns(default, opener="<{{ m.role }}>", closer="<end>", start="{{ bos_token }}"):
    return (
        f"{start}{{% if messages[0].role != 'system' %}}{default}{{% endif %}}"
        f"{{% for m in messages %}}{opener}{{{{ m.content }}}}{closer}{{% endfor %}}"
        "{% if add_generation_prompt %}<go>{% endif %}"
    )


@pytest.mark.parametrize(
    ("source", "bare"),
    [
        (turns("<system>{{ date_string }}<end>"), "<s><user>hi<end><go>"),
        (turns("You are a coder. "), "<s><user>hi<end><go>"),
        (turns("", start="[mask]<start>"), "[mask]<start><user>hi<end><go>"),
        (turns("<s>system:Hm.;", "<s>{{ m.role }}:", ";", start=""), "<s>user:hi;<go>"),
        (
            turns("<system>.", closer="{{ '!' if loop.last and m.role != 'user' else '.' }}"),
            "<s><user>hi.<go>",
        ),
    ],
)
def test_default_system_turn_is_cut_and_nothing_else(source, bare):
    assert render(source, system="") == bare


def test_system_turn_that_cannot_be_cut_is_refused():
    with pytest.raises(InputError, match="cannot be told"):
        render("system: " + SAID, system="")


def test_date_reaches_each_of_its_spellings(tiny):
    source = SAID + "{{ date_string }}|{{ datetime }}|{{ strftime_now('%Y-%j') }}"
    dated = tiny.render("", "chat", Rendering(date="2024-02-03", template=source))
    assert dated == "03 Feb 2024|Feb 03 2024|2024-034"


@pytest.mark.parametrize("api", ["chat", "completions"])
@pytest.mark.parametrize("add_bos", [True, False])
def test_bos_more_and_none(tmp_path, api, add_bos):
    model = Model(write_model(tmp_path / "m.gguf", add_bos=add_bos), threads=1)
    none, usual, more = (model.prompt("ab", api, Rendering(bos=bos)) for bos in (-1, 0, 1))
    assert BOS not in none
    assert usual == [BOS] * (add_bos or api == "chat") + none
    assert more == [BOS, *usual]


def test_bos_that_opens_a_turn_is_not_removed(smollm):
    assert smollm.prompt("hi", "chat", Rendering(bos=-1)) == smollm.prompt("hi", "chat")


@pytest.mark.parametrize(
    ("rendering", "cause"),
    [
        (Rendering(bos=2), "use -1, 0 or 1"),
        (Rendering(date="3 Feb"), "YYYY-MM-DD"),
        (Rendering(system="a</s>"), "control token"),
        (Rendering(system="\ud800"), "Unicode"),
        (Rendering(template=""), "leaves out"),
    ],
)
def test_renderings_that_cannot_be_made(tiny, rendering, cause):
    with pytest.raises(InputError, match=cause):
        tiny.prompt("ab", "chat", rendering)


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
