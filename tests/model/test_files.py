import hashlib
import os
import shutil
import sys

import gguf
import numpy as np
import pytest

from model.tiny import TOKENS, write_model
from thatsmine.errors import InputError
from thatsmine.model import Model, cached_copy, load_vocabulary, quantize


def refusal(path, capfd):
    with pytest.raises(InputError) as caught:
        Model(path, threads=1).logits(["ab"])
    message = str(caught.value)
    assert message.isprintable()
    assert capfd.readouterr() == ("", "")
    return message


@pytest.fixture
def shards(tmp_path):
    write_model(tmp_path / "m.gguf", tensors_per_shard=7)
    return sorted(tmp_path.iterdir())


def test_facts_about_a_file(smollm):
    assert (smollm.file_type, smollm.has_chat_template) == ("F16", True)
    assert smollm.name == smollm.path.name


def test_hash_is_the_files_own(tiny):
    assert tiny.sha256 == hashlib.sha256(tiny.path.read_bytes()).hexdigest()


def test_missing_file_folder_and_pipe(tmp_path, capfd):
    assert "does not exist" in refusal(tmp_path / "absent.gguf", capfd)
    assert "folder" in refusal(tmp_path, capfd)
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(tmp_path / "pipe", capfd)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "truncated"),
        (b"<!DOCTYPE html><html>Not found</html>", "not a GGUF"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"GGUF" + b"\xff" * 100, "damaged"),
    ],
)
def test_files_of_other_kinds(tmp_path, capfd, content, cause):
    (tmp_path / "m.gguf").write_bytes(content)
    assert cause in refusal(tmp_path / "m.gguf", capfd)


@pytest.mark.parametrize("length", [3, 23, 24, 200, 3000, 7000, 100_000, -100])
def test_truncated_anywhere(tiny_path, tmp_path, capfd, length):
    (tmp_path / "m.gguf").write_bytes(tiny_path.read_bytes()[:length])
    assert "truncated" in refusal(tmp_path / "m.gguf", capfd)


@pytest.mark.parametrize(
    "damage",
    [
        {"settings": {"block_count": 0}},
        {"settings": {"block_count": 100_000}},
        {"settings": {"embedding_length": 32}},
        {"settings": {"attention.head_count": 0}},
        {"settings": {"attention.head_count_kv": 0}},
        {"settings": {"context_length": 0}},
        {"settings": {"context_length": 2**32 - 1}},
        {"settings": {"expert_used_count": 3}},
        {"tokens": [*TOKENS, TOKENS[-1]]},
        {"change_tensors": lambda tensors: tensors.pop("blk.1.ffn_up.weight")},
    ],
    ids=lambda damage: str(damage.get("settings", next(iter(damage)))),
)
def test_damage_never_aborts_the_process(tmp_path, capfd, damage):
    assert "damaged" in refusal(write_model(tmp_path / "m.gguf", **damage), capfd)


def test_tokenizer_that_cannot_encode_a_prompt(tmp_path):
    tokens = [token for token in TOKENS if token[1] != gguf.TokenType.BYTE]
    model = Model(write_model(tmp_path / "m.gguf", tokens=tokens), threads=1)
    with pytest.raises(InputError, match="cannot encode"):
        model.tokenize("é")


def test_unknown_architecture(tiny_path, tmp_path, capfd):
    (tmp_path / "m.gguf").write_bytes(tiny_path.read_bytes().replace(b"llama", b"\x1b[2Jx", 1))
    assert "llama.cpp supports" in refusal(tmp_path / "m.gguf", capfd)


@pytest.mark.parametrize("settings", [{"pooling_type": 1}, {"attention.causal": False}])
def test_embedding_model(tmp_path, capfd, settings):
    assert "embedding" in refusal(write_model(tmp_path / "m.gguf", settings=settings), capfd)


def test_vocabulary_only_file(tiny, tmp_path, capfd):
    path = write_model(tmp_path / "m.gguf", change_tensors=dict.clear)
    assert "no weights" in refusal(path, capfd)
    assert load_vocabulary(path).pieces == tiny.vocabulary.pieces


def test_shards_load_as_one_model_and_are_all_hashed(shards, tiny):
    model = Model(shards[0], threads=1)
    assert len(shards) == 3
    np.testing.assert_array_equal(model.logits(["ab"]), tiny.logits(["ab"]))
    assert model.shard_hashes == {
        shard.name: hashlib.sha256(shard.read_bytes()).hexdigest() for shard in shards
    }


def test_one_byte_of_the_last_shard_changes_the_hash_and_the_logits(shards):
    with Model(shards[0], threads=1) as model:
        sha256, hashes, logits = model.sha256, model.shard_hashes, model.logits(["ab"])
    content = bytearray(shards[2].read_bytes())
    content[-1] ^= 0x80  # the sign of the last weight
    shards[2].write_bytes(content)
    changed = Model(shards[0], threads=1)
    assert changed.sha256 != sha256
    assert [name for name in hashes if changed.shard_hashes[name] != hashes[name]] == [
        shards[2].name
    ]
    assert not np.array_equal(changed.logits(["ab"]), logits)


def test_copy_of_a_split_model_is_whole_and_lasts_for_its_block(shards, own_cache):
    model = Model(shards[0], threads=1)
    with pytest.raises(KeyError), model.quantized("q8_0") as copy:
        assert (copy.file_type, copy.computation) == ("Q8_0", model.computation)
        np.testing.assert_allclose(copy.logits(["ab"]), model.logits(["ab"]), atol=0.1)
        raise KeyError
    assert not list((own_cache / "temporary").iterdir())


def test_wrong_renamed_mixed_and_missing_shards(shards, tmp_path, capfd):
    assert f"give {shards[0]}" in refusal(shards[1], capfd)
    for shard in shards[:2]:
        assert "first shard" in refusal(shutil.copy(shard, tmp_path / "renamed.gguf"), capfd)
    shutil.copy(shards[1], shards[2])
    assert "same model's other shards" in refusal(shards[0], capfd)
    shards[2].unlink()
    assert f"{shards[2]} is missing" in refusal(shards[0], capfd)


def test_quantized_copy_is_close_and_can_be_quantized_again(tiny, tmp_path):
    quantize(tiny.path, "q8_0", tmp_path / "q8.gguf")
    quantize(tmp_path / "q8.gguf", "Q4_0", tmp_path / "q4.gguf")
    copies = [Model(tmp_path / name, threads=1) for name in ("q8.gguf", "q4.gguf")]
    assert [copy.file_type for copy in copies] == ["Q8_0", "Q4_0"]
    logits = tiny.logits(["ab"])
    fine, coarse = ((copy.logits(["ab"]) - logits).std() for copy in copies)
    assert 0 < fine < coarse < logits.std() / 2


def test_a_short_name_means_the_medium_mix(tiny):
    with tiny.quantized("q4_k") as copy:
        assert copy.file_type == "Q4_K_M"


def test_failed_quantization_leaves_nothing(tiny_path, tmp_path):
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(tiny_path.read_bytes()[:-100])
    for source, kind, target, message in [
        (tiny_path, "Q9", "copy.gguf", "choose from .*Q4_K_M"),
        (tiny_path, "iq2_xs", "copy.gguf", "IQ2_XS cannot be made from weights alone"),
        (tiny_path, "Q8_0", "absent/copy.gguf", "Cannot write"),
        (cut, "Q8_0", "copy.gguf", "file is whole"),
    ]:
        with pytest.raises(InputError, match=message):
            quantize(source, kind, tmp_path / target)
    assert list(tmp_path.iterdir()) == [cut]


def test_copies_are_cached_by_content(tiny, tmp_path):
    copy = cached_copy(tiny, "Q8_0")
    made = copy.stat().st_ino
    same = Model(shutil.copy(tiny.path, tmp_path / "same.gguf"), threads=1)
    other = Model(write_model(tmp_path / tiny.name, "gemma2"), threads=1)
    assert cached_copy(same, "q8_0").stat().st_ino == made
    assert len({copy, cached_copy(other, "Q8_0"), cached_copy(tiny, "Q4_0")}) == 3


def test_ctrl_c_stops_a_quantization_and_leaves_nothing(tiny_path, tmp_path, monkeypatch):
    endless = tmp_path / "python"
    endless.write_text("#!/bin/sh\nkill -INT $PPID\nexec sleep 600\n")
    endless.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(endless))
    with pytest.raises(KeyboardInterrupt):
        quantize(tiny_path, "Q8_0", tmp_path / "copy.gguf")
    assert list(tmp_path.iterdir()) == [endless]
