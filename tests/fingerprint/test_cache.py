"""The probes that this machine keeps."""

import os

import pytest

import thatsmine
from support import invented
from support.runs import quick_audit, tiny_model
from thatsmine.cache import cache_folder, scratch_folder
from thatsmine.enrolling import store
from thatsmine.fingerprint import shelf
from thatsmine.fingerprint.sealing import Fingerprint


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("THATSMINE_CACHE", str(tmp_path / "cache"))


def saved(key):
    fingerprint = Fingerprint.of("audit", [invented.table(1, "model")])
    store.save(store.cache_path(key), fingerprint)
    return fingerprint.hash


def test_a_damaged_entry_is_a_miss():
    digest = saved("key")
    assert store.load(store.cache_path("key")).hash == digest
    shelf.path_of(digest).write_bytes(b"thatsmine fingerprint 1\nbroken")
    assert store.load(store.cache_path("key")) is None


def test_only_probes_that_are_both_replaced_and_old_expire():
    old_replaced, old_current, new_replaced = saved("a"), saved("b"), saved("a")
    for digest in (old_replaced, old_current):
        os.utime(shelf.path_of(digest), (0, 0))
    saved("a")
    found = [bool(shelf.find(digest)) for digest in (old_replaced, old_current, new_replaced)]
    assert found == [False, True, True]


def test_enrolled_probes_are_new_and_no_audit_of_the_model_spends_them(tmp_path):
    def probes_of_an_audit():
        with thatsmine.start_audit(model, record=False, **quick_audit()) as session:
            return session._course.ledger.tables[0].texts

    with thatsmine.Model(tiny_model(tmp_path / "m.gguf", 1), threads=1) as model:
        model.can_quantize = False  # which only saves time
        cached = probes_of_an_audit()
        assert set(thatsmine.enroll(model, **quick_audit()).tables[0].texts).isdisjoint(cached)
        assert probes_of_an_audit() == cached
        seeded = thatsmine.enroll(model, tmp_path / "f", seed=987654321, **quick_audit())
    assert b"987654321" not in seeded.manifest


def test_what_a_killed_run_left_is_cleared_but_not_what_is_in_use():
    (abandoned := cache_folder("temporary") / "abandoned").mkdir()
    (abandoned / "copy.gguf").touch()
    with scratch_folder() as one, scratch_folder() as other:
        assert set(one.parent.iterdir()) == {one, other}
