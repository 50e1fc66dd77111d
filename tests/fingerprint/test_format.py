"""What a fingerprint holds, what its hash commits to, and what a damaged one does."""

import dataclasses
import random
import stat
import zlib
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from support import invented
from support.runs import enrolled, tiny_fingerprint
from thatsmine import InputError
from thatsmine.fingerprint import file
from thatsmine.fingerprint.sealing import Fingerprint, read_manifest
from thatsmine.fingerprint.tree import Tree, root_above

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def path(tmp_path):
    return enrolled(tmp_path / "model.fingerprint")


def assert_same(one, other):
    for field in dataclasses.fields(one):
        np.testing.assert_equal(getattr(one, field.name), getattr(other, field.name), field.name)


def test_every_field_of_a_table_comes_back_exactly(tmp_path):
    table, pool = invented.audit_tables(1, "modèle", rivals={"rival": 2})
    in_prompt = np.random.default_rng(0).random(table.owner.shape) < 0.1
    tables = dataclasses.replace(table, owner=table.owner - 1000, in_prompt=in_prompt), pool
    file.save(Fingerprint.of("audit", tables), tmp_path / "f")
    for loaded, saved in zip(file.load(tmp_path / "f").tables, tables, strict=True):
        assert_same(loaded, saved)


def test_real_tables_lose_nothing_to_a_second_sealing(tmp_path_factory):
    tables = tiny_fingerprint(tmp_path_factory).tables
    assert tables[0].origin.shards
    for again, table in zip(Fingerprint.of("audit", tables).tables, tables, strict=True):
        assert_same(again, table)


def test_the_file_is_private_and_never_overwritten(path):
    before = path.read_bytes()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(InputError, match="never overwritten"):
        enrolled(path, model=2)
    assert path.read_bytes() == before


def test_nothing_public_can_confirm_a_guess_at_a_probe():
    one, other = (Fingerprint.of("audit", invented.audit_tables(1, "m")) for _ in range(2))
    salts = [row.salt for own in (one, other) for sealed in own.sealed for row in sealed.rows]
    assert len(set(salts)) == len(salts) and min(map(len, salts)) >= 16
    assert one.hash != other.hash
    for secret in ("probe 1", "list 1", "bee"):
        assert secret.encode() not in one.manifest and secret not in repr(one)


@pytest.mark.parametrize("count", [1, 2, 3, 8, 11])
def test_a_proof_fits_only_its_own_leaf_and_place(count):
    leaves = [bytes([index]) for index in range(count)]
    tree = Tree(leaves)
    fitting = [
        (leaf[0], place, proved)
        for leaf in leaves
        for place in range(count)
        for proved in range(count)
        if root_above(leaf, place, tree.proof(proved)) == tree.root
    ]
    assert fitting == [(index,) * 3 for index in range(count)]


def test_the_hash_commits_to_each_part_of_a_row(path):
    sealed = file.load(path).sealed[0]
    row, proof = sealed.rows[5], sealed.tree.proof(5)
    assert sealed.header.holds(5, row, proof)
    assert not sealed.header.holds(5 + 2 ** len(proof), row, proof)
    changes = {"text": "x", "family": 9, "searched": False, "prompt_tokens": 9, "roughness": 9.0}
    for name, value in (changes | {"cells": sealed.rows[6].cells, "salt": b""}).items():
        assert not sealed.header.holds(5, replace(row, **{name: value}), proof)


def test_undisclosed_rows_are_blank(path):
    sealed = file.load(path).sealed[0]
    part = sealed.header.table({3: sealed.rows[3]})
    assert [text for text in part.texts if text] == ["probe 3"]
    assert np.flatnonzero(part.owner.any(axis=1)).tolist() == [3]
    assert (part.owner[3] == sealed.table.owner[3]).all()


def test_any_damage_is_refused_in_one_line(path):
    whole, rng = path.read_bytes(), random.Random(0)
    places = [*range(0, 140, 3), *rng.sample(range(len(whole)), 60)]
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in places]
    for damaged in [*flipped, *(whole[:at] for at in places[::4]), whole + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"damaged|upgrade"):
            file.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    path.write_bytes(path.read_bytes().replace(b"fingerprint 2\n", b"fingerprint 3\n", 1))
    with pytest.raises(InputError, match=r"format 3.*upgrade"):
        file.load(path)


def test_an_oversized_file_is_refused_unread(path):
    with path.open("r+b") as opened:
        opened.truncate(file.LARGEST_FILE + 1)
    with pytest.raises(InputError, match="has over"):
        file.load(path)


def resealed(path, rows, **changes):
    manifest = read_manifest(file.load(path).manifest)
    header = replace(manifest.tables[0], root=Tree([row.leaf for row in rows]).root, **changes)
    return Fingerprint(msgspec.json.encode(replace(manifest, tables=[header], pools=[])), [rows])


def test_a_row_that_unpacks_to_more_than_its_header_says_is_refused(path, tmp_path):
    first, *rest = file.load(path).sealed[0].rows
    swollen = replace(first, cells=zlib.compress(bytes(10**7), 1))
    file.save(resealed(path, [swollen, *rest]), tmp_path / "swollen")
    with pytest.raises(InputError, match="not as many"):
        file.load(tmp_path / "swollen")


def test_a_header_cannot_claim_gigabytes(path):
    wide = {"shown": ("",) * 2000, "token_ids": (0,) * 2000, "probes": 2**16}
    with pytest.raises(ValueError, match="claim over"):
        resealed(path, file.load(path).sealed[0].rows, **wide)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.fingerprint")), ids=lambda p: p.name)
def test_the_sample_of_each_format_opens(sample):
    table = file.load(sample).tables[0]
    assert table.texts[7] == "probe 7"
    np.testing.assert_equal(table.owner, invented.logits(1))
