"""URLs, model names and keys: what works, and what each mistake says."""

import asyncio
import base64
import socket
import ssl
from urllib.parse import quote

import pytest
import trustme
from aiohttp import web

from support.mock_host import MockHost, completion, error
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError, InputError
from thatsmine.suspect import Endpoint, address
from thatsmine.suspect.address import Address

ONE = [Ask("p", 1)]
KEY = "sk-Secret123456/Hidden+654321"


def parse(url, **options):
    """No request is made."""
    return Address(Connection(base_url=url, **options))


def message_of(host, *rounds, kind=EndpointError, **options):
    with pytest.raises(kind) as raised:
        host.draw(*rounds, **options)
    message = str(raised.value)
    assert message.isprintable() and len(message) < 600
    return message


def authorizations(host):
    return {request.headers.get("Authorization") for request in host.requests}


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:80",
        "ftp://x",
        "http://",
        "http://a b",
        "http://[",
        "http://a..b",
        "http://a:x",
    ],
)
def test_malformed_urls(url):
    with pytest.raises(InputError, match="malformed"):
        parse(url)


def test_an_unreachable_url():
    async def enter(port):
        async with Endpoint(Connection(base_url=f"http://127.0.0.1:{port}/v1", served_name="m")):
            pass

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(EndpointError, match=r"cannot be reached.*server is running"):
            asyncio.run(enter(deaf.getsockname()[1]))


@pytest.mark.parametrize("model", [None, "mock"])
def test_wrong_routes_and_replies_fail_on_entering(model):
    message = message_of(MockHost(), url="{origin}/nowhere", served_name=model)
    assert "HTTP 404" in message and "/v1" in message
    page = MockHost(intercept=lambda request: web.Response(text="<html>\n\x1b[2J" * 999))
    assert "not JSON" in message_of(page, served_name=model)
    other = MockHost(intercept=lambda request: web.json_response([1]))
    assert "wrong shape" in message_of(other, served_name=model)


def test_choosing_a_model():
    assert "--model: a, b\\x1b" in message_of(MockHost(models=["a", "b\x1b"]), kind=InputError)
    assert "no models" in message_of(MockHost(models=[]), kind=InputError)
    assert "--model NAME" in message_of(MockHost(models=None))
    many = [f"model-{index}" for index in range(500)]
    assert "--model: model-321," in message_of(MockHost(models=many), served_name="modle-321")
    for models in (None, ["a", "mine"], ["a", "mine:latest"]):
        suspect, _ = MockHost(models=models).draw(ONE, served_name="mine")
        assert (suspect.model, suspect.draws, suspect.findings) == ("mine", 1, ())
    suspect, _ = MockHost().draw(ONE, served_name="mine")
    assert suspect.findings == ("The host lists only mock, not mine.",)


def test_a_model_that_only_generation_finds_unknown():
    host = MockHost(lambda body: error(404, "The model `mine` does not exist."))
    message = message_of(host, ONE, served_name="mine")
    assert "does not exist" in message and "--model" in message


def test_entering_outlasts_a_passing_fault():
    host = MockHost(intercept=lambda request: error(503) if len(host.requests) < 3 else None)
    assert host.draw(ONE)[0].draws == 1


def test_a_draw_served_for_no_prompt_is_counted():
    def eager(request):
        return web.json_response(completion(["a"])) if request.method == "POST" else None

    assert MockHost(intercept=eager).draw()[0].draws == 1


def test_a_key_that_only_generation_needs_is_checked_on_entering(monkeypatch):
    def guard(request):
        if request.method == "POST" and request.headers.get("Authorization") != f"Bearer {KEY}":
            return error(401)

    assert "--api-key-env" in message_of(MockHost(intercept=guard))
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    assert MockHost(intercept=guard).draw(ONE, api_key_env="MY_KEY")[0].draws == 1


def test_unusable_key_variables(monkeypatch):
    monkeypatch.setenv("TWO_LINES", f"{KEY}\nX-Other: 1")
    for variable, expected in [("UNSET", "UNSET is"), ("TWO_LINES", "more than"), (KEY, "not set")]:
        with pytest.raises(InputError, match=expected) as raised:
            parse("http://localhost/v1", api_key_env=variable)
        assert "Secret" not in str(raised.value)


def test_ambient_credentials_stay_home(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password hunter2\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    host = MockHost()
    host.draw(ONE)
    assert authorizations(host) == {None}

    monkeypatch.setenv("OPENAI_BASE_URL", "https://mine.example:8443/v1")
    for url in ("https://api.openai.com:443/v1", "https://mine.example:8443/other"):
        assert parse(url).headers == {"Authorization": f"Bearer {KEY}"}
    for url in ("http://api.openai.com", "https://api.openai.com.example", "https://mine.example"):
        assert parse(url).headers == {}


@pytest.mark.parametrize("echo", [KEY, quote(KEY, safe=""), "x" * 190 + KEY])
def test_an_echoed_key_is_hidden(echo, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    for host in (
        MockHost(intercept=lambda request: error(401, echo)),
        MockHost(intercept=lambda request: error(307, headers={"Location": f"/{echo}"})),
        MockHost(lambda body: web.Response(text=echo)),
        MockHost(models=[echo, "other"]),
    ):
        message = message_of(host, ONE, kind=(EndpointError, InputError), api_key_env="MY_KEY")
        assert "Secr" not in message and "Hidden" not in message


@pytest.mark.parametrize(
    ("variable", "home", "api", "header"),
    [
        ("OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", "chat", "Authorization"),
        ("ANTHROPIC_API_KEY", "https://api.anthropic.com", "anthropic", "x-api-key"),
        ("GEMINI_API_KEY", "https://generativelanguage.googleapis.com", "gemini", "x-goog-api-key"),
        ("OLLAMA_API_KEY", "https://ollama.com", "ollama", "Authorization"),
    ],
)
def test_each_vendors_key_goes_to_that_vendor_alone(variable, home, api, header, monkeypatch):
    monkeypatch.setenv(variable, KEY)
    assert parse(home, api=api).headers[header].endswith(KEY)
    for elsewhere in ("https://api.openai.com", home.replace("https", "http")):
        assert KEY not in str(parse(elsewhere, api=api).headers)
    host = MockHost()
    host.draw(ONE, api=api)
    assert all(KEY not in str(request.headers) for request in host.requests)


def test_a_private_certificate_authority(tmp_path):
    async def enter(**options):
        async with (
            MockHost().running(ssl=served) as url,
            Endpoint(Connection(base_url=url, **options)) as suspect,
        ):
            return await suspect.draw(ONE)

    authority, served = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(served)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    assert asyncio.run(enter(ca_file=str(tmp_path / "ca.pem")))[0].texts
    with pytest.raises(EndpointError, match=r"not trusted.*--ca-file"):
        asyncio.run(enter())
    for unusable in (tmp_path / "absent.pem", __file__):
        with pytest.raises(InputError, match="--ca-file"):
            asyncio.run(enter(ca_file=str(unusable)))


def test_secrets_in_the_url_are_sent_but_never_shown():
    url = "http://me:hunter2@{host}/v1?key=Query%2F12345"
    host = MockHost()
    suspect, _ = host.draw(ONE, url=url)
    assert suspect.url == f"{host.origin}/v1"
    assert authorizations(host) == {"Basic " + base64.b64encode(b"me:hunter2").decode()}
    assert {request.query["key"] for request in host.requests} == {"Query/12345"}
    echo = MockHost(intercept=lambda request: error(403, f"hunter2 {request.raw_path}"))
    message = message_of(echo, url=url)
    assert "hunter2" not in message and "12345" not in message


def test_redirects_are_named_and_not_followed():
    host = MockHost(intercept=lambda r: error(307, headers={"Location": f"{host.origin}/moved"}))
    message = message_of(host)
    assert f"{host.origin}/moved" in message and len(host.requests) == 1


def test_which_proxy_the_environment_gives(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", "inside.example")
    assert str(parse("https://outside.example").proxy) == "http://proxy.example:3128"
    for host in ("inside.example", "localhost", "127.0.0.1", "[::1]"):
        assert parse(f"https://{host}").proxy is None
    monkeypatch.setenv("https_proxy", "socks5://proxy.example")
    with pytest.raises(InputError, match="HTTPS_PROXY"):
        parse("https://outside.example")


def test_requests_go_through_the_proxy(monkeypatch):
    async def run():
        async with host.running() as url, proxy.running():
            monkeypatch.setenv("http_proxy", proxy.origin)
            async with Endpoint(Connection(base_url=url)) as suspect:
                await suspect.draw(ONE)

    host, proxy = MockHost(), MockHost()
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setattr(address, "_is_loopback", lambda host: False)
    asyncio.run(run())
    assert not host.requests and len(proxy.bodies) == 1
