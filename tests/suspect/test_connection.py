"""The endpoint's options, from the command line to a record."""

import click
import msgspec
import pytest

from thatsmine.cli.endpoint_options import endpoint_options
from thatsmine.connection import Connection
from thatsmine.errors import InputError


def parse(*arguments):
    seen = []

    @click.command()
    @endpoint_options
    @click.option("--other", default=1)
    def command(connection, other):
        seen.append(connection)

    command.main(["--base-url", "http://host.example/v1", *arguments], standalone_mode=False)
    return seen[0]


def test_the_commands_defaults_are_the_librarys():
    assert parse() == Connection(base_url="http://host.example/v1")


def test_options_arrive_parsed():
    connection = parse(
        "--header", "A: b: c", "--header=D:e", '--body={"f": [1]}', "--api=ollama-raw"
    )
    assert (connection.headers, connection.body) == ({"A": "b: c", "D": "e"}, {"f": [1]})
    assert connection.prompt_kind == "completions"


@pytest.mark.parametrize(
    "arguments",
    [
        ["--concurrency=0"],
        ["--timeout=nan"],
        ["--rate=0"],
        ["--rate=nan"],
        ["--max-draws=0"],
        ["--max-requests=-1"],
        ["--model="],
        ["--ca-file="],
        ["--provider=a", "--api=gemini"],
        ["--logprobs", "--api=anthropic"],
        ["--header=Secret"],
        ["--header=A B: Secret"],
        ["--header=A: Secret\nB: c"],
        ["--header=Content-Length: 1"],
        ["--body={Secret"],
        ["--body=[1]"],
        ['--body={"a": NaN}'],
        ['--body={"seed": 1}'],
        ['--body={"options": {"num_predict": 5}}'],
        ["--body=" + "[" * 100_000],
    ],
    ids=lambda arguments: arguments[0][:30],
)
def test_a_bad_option_is_named_and_its_value_is_not(arguments):
    with pytest.raises(InputError, match=arguments[0].partition("=")[0]) as raised:
        parse(*arguments)
    assert "Secret" not in str(raised.value)


@pytest.mark.parametrize("option", ["api", "first_token"])
def test_the_library_checks_names_too(option):
    with pytest.raises(InputError, match="must be"):
        Connection(base_url="", **{option: "guess"})


def test_the_public_part_holds_no_secret_and_survives_json():
    connection = Connection(
        base_url="https://me:Secret@1@host.example/v1?key=Secret2#Secret3",
        api_key_env="sk-Secret4",
        headers={"X-Auth": "Secret5"},
        body={"top_k": 5, "system": "Be brief.", "auth": {"tokens": ["Secret6"]}},
    )
    stored = msgspec.json.encode(connection.public())
    assert b"Secret" not in stored and "Secret" not in repr(connection)
    public = msgspec.json.decode(stored, type=Connection)
    assert public.base_url == "https://host.example/v1"
    assert public.body == {"top_k": 5, "system": "Be brief.", "auth": {"tokens": ["***"]}}
