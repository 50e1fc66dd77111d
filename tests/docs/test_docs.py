"""The manual's Python runs, its commands parse, its options exist and its links lead somewhere."""

import ast
import asyncio
import inspect
import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

import thatsmine
from support.runs import quick_audit, serving, tiny_model
from thatsmine import cli

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PARSED = {page: MarkdownIt().enable("table").parse(page.read_text("utf-8")) for page in PAGES}
COMMANDS = cli.thatsmine.commands
EXAMPLE_URL = "http://localhost:8080/v1"


def blocks(language):
    return [
        pytest.param(token.content, id=f"{page.name}:{token.map[0] + 1}")
        for page, tokens in PARSED.items()
        for token in tokens
        if token.type == "fence" and token.info == language
    ]


def inline(page, *kinds):
    return [
        child for token in PARSED[page] for child in token.children or () if child.type in kinds
    ]


def anchors(page):
    """As GitHub makes them."""
    tokens = PARSED[page]
    titles = (tokens[n + 1].content for n, one in enumerate(tokens) if one.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def options_of(command):
    parameters = command.get_params(click.Context(command))
    return {flag for one in parameters for flag in (*one.opts, *one.secondary_opts)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in inline(page, "link_open", "image"):
        url = urlsplit(link.attrs.get("href") or link.attrs["src"])
        if not url.scheme:
            target = (page.parent / url.path).resolve() if url.path else page
            assert target.exists(), url.geturl()
            assert not url.fragment or unquote(url.fragment) in anchors(target), url.geturl()


@pytest.mark.parametrize("script", blocks("sh"))
def test_commands_parse(script, monkeypatch):
    monkeypatch.setattr("thatsmine.cli.search_options._read_text", lambda path, flag: "A request.")
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["thatsmine"]:
            COMMANDS[words[1]].make_context(words[1], words[2:])
        for word in words:
            assert not word.startswith(("bench/", "examples/")) or (ROOT / word).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_options_quoted_with_a_command_are_its_own(page):
    for code in inline(page, "code_inline"):
        name, _, rest = code.content.removeprefix("thatsmine ").partition(" ")
        if name in COMMANDS:
            assert set(re.findall(r"--[a-z-]+", rest)) <= options_of(COMMANDS[name]), code.content


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_documented(name):
    quoted = " ".join(page.read_text("utf-8") for page in PAGES)
    options = {flag for flag in options_of(COMMANDS[name]) if flag.startswith("--")}
    assert options - {"--help"} <= set(re.findall(r"--[a-z-]+", quoted))


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    weights = tiny_model(folder / "model.gguf", 1, more_words=["The"])
    thatsmine.enroll(weights, folder / "model.fingerprint", threads=1, **quick_audit())
    with serving(weights) as url:
        yield folder, url


@pytest.mark.parametrize("source", blocks("python"))
def test_python_runs(source, readers_folder, monkeypatch, small_search):
    folder, url = readers_folder
    monkeypatch.chdir(folder)
    monkeypatch.setattr("thatsmine.model.model.usable_cores", lambda: 1)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code = compile(source.replace(EXAMPLE_URL, url), "example", "exec", flags)
    # What a page takes as given: its first import, and the reader's own transport.
    given = {"thatsmine": thatsmine, "first_tokens": lambda ask: ("za",) * ask.count}
    if inspect.iscoroutine(running := eval(code, given)):
        asyncio.run(running)
