import itertools
import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from model import plain
from thatsmine.cli.atomic import atomic
from thatsmine.errors import InputError
from thatsmine.model import Vocabulary, load_vocabulary

seeded = settings(derandomize=True, deadline=None)
texts = st.text("aAb1 \n.éÉß\u0301“\ufffd\0", max_size=3)
# Cut anywhere, so that some pieces are parts of characters.
piece_lists = st.lists(st.builds(lambda t, n: t.encode()[:n], texts, st.integers(0, 5)), min_size=1)


@seeded
@given(piece_lists, texts)
def test_lookups_agree_with_plain_python(pieces, text):
    vocabulary = Vocabulary(pieces)
    assert vocabulary.lookalikes().tolist() == plain.lookalikes(pieces)
    stripped = plain.lookalikes([piece.strip() for piece in pieces])
    assert vocabulary.lookalikes(ignore_whitespace=True).tolist() == stripped
    for shown in (text, pieces[0].decode(errors="ignore")):
        expected = [token for token, piece in enumerate(pieces) if piece == shown.encode()]
        assert vocabulary.ids_showing(shown) == expected


@seeded
@given(piece_lists, st.booleans())
def test_prefix_scans_agree_with_plain_python(pieces, whole):
    vocabulary = Vocabulary(pieces)
    assert vocabulary.atomic(whole_characters=whole).tolist() == plain.atomic(pieces, whole)
    classes = vocabulary.prefix_classes(whole_characters=whole)
    assert classes.tolist() == plain.prefix_classes(pieces, whole)


def test_whole_characters_are_what_python_decodes():
    edges = bytes.fromhex("7f 80 8f 90 9f a0 bf c1 c2 df e0 ec ed ef f0 f3 f4 f5")
    pieces = [bytes(p) for n in range(1, 5) for p in itertools.product(edges, repeat=n)]
    classes = Vocabulary(pieces).prefix_classes(whole_characters=True)
    assert (classes >= 0).tolist() == [plain.readable(piece, True) for piece in pieces]


@seeded
@given(piece_lists, st.lists(st.lists(texts).map("".join), max_size=4), st.data())
def test_echoes_agree_with_plain_python(pieces, prompts, data):
    ids = st.lists(st.integers(0, len(pieces) - 1), max_size=8)
    token_lists, columns = [data.draw(ids) for _ in prompts], data.draw(ids)
    vocabulary = Vocabulary(pieces)
    mask = vocabulary.echo_mask(prompts, token_lists, columns)
    assert mask.shape == (len(prompts), len(columns))
    for row, prompt, tokens in zip(mask, prompts, token_lists, strict=True):
        expected = plain.echoes(pieces, prompt, tokens)
        assert vocabulary.echoes(prompt, tokens).tolist() == expected
        assert row.tolist() == np.isin(columns, expected).tolist()


def test_echoes_of_a_real_chat_prompt(smollm):
    prompt = smollm.render("Describe the river.", "chat")
    echoes = smollm.vocabulary.echoes(prompt, smollm.tokenize(prompt))
    shown = {smollm.vocabulary.pieces[token] for token in echoes}
    assert {b" river", b" River", b"The", b"Des", b".", b"\n"} <= shown
    assert not {b"iver", b" rivers", b"I", b" start"} & shown  # <|im_start|> is no word


def test_bad_ids_and_texts():
    vocabulary = Vocabulary([b"a", b"b"])
    assert vocabulary.ids_showing("\ud800") == []
    for token_lists, columns in (([[2]], [0]), ([[0]], [-1]), ([], [0])):
        with pytest.raises(InputError):
            vocabulary.echo_mask(["a"], token_lists, columns)


def test_pieces_are_as_displayed(tiny):
    pieces = tiny.vocabulary.pieces
    assert pieces[:4] == [b"", b"", b"", b"\0"] and pieces[-1] == b" ab"
    assert len(tiny.vocabulary.ids_showing("a")) == 2  # the letter, and the byte


@pytest.mark.parametrize(("name", "count"), [("135m", 108), ("gpt2", 106)])
def test_atomic_tokens_of_real_vocabularies(models, name, count):
    vocabulary = load_vocabulary(models.path(name))
    assert len(vocabulary.atomic()) == count
    for whole in (False, True):
        expected = plain.atomic(vocabulary.pieces, whole)
        assert vocabulary.atomic(whole_characters=whole).tolist() == expected


def run_atomic(*arguments):
    result = CliRunner().invoke(atomic, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_command_prints_json(models):
    document = json.loads(run_atomic(models.path("135m"), "--json"))
    assert (document["version"], document["count"], len(document["tokens"])) == (1, 108, 108)


def test_command_lists_prefix_classes(tiny_path):
    document = json.loads(run_atomic(tiny_path, "--json", "--prefix-classes", "--whole-characters"))
    sizes = {token["text"]: token["class_size"] for token in document["tokens"]}
    assert (document["count"], sizes["a"], sizes[" "], sizes["z"]) == (128, 3, 3, 1)


def test_command_keeps_control_characters_from_the_terminal(tiny_path):
    lines = run_atomic(tiny_path).split("\n")
    assert all(line.isprintable() for line in lines)
    assert lines[-2].startswith("253 atomic tokens")
