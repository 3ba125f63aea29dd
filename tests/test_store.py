import shutil
import subprocess
import sys

import numpy as np
import pytest
from footage import panning, write_video
from probes import probe

import clipline


def test_entries_are_keyed_by_content_and_settings(empty_store, tmp_path, pieces):
    probe(pieces[0], "I")
    probe(shutil.copy(pieces[0], tmp_path / "renamed.mp4"), "I")
    assert len(list(empty_store.iterdir())) == 1
    probe(pieces[0], "I", frames_per_segment=1)
    assert len(list(empty_store.iterdir())) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:100],
        lambda content: content[:-40] + b"\x01" * 40,
        lambda content: content.replace(b'"version":"4"', b'"version":"3"'),
    ],
)
def test_a_damaged_or_old_entry_is_computed_again(empty_store, pieces, damage):
    expected = probe(pieces[0], "I")["I"]
    (entry,) = empty_store.iterdir()
    entry.write_bytes(damaged := damage(entry.read_bytes()))
    np.testing.assert_array_equal(probe(pieces[0], "I")["I"], expected)
    assert entry.read_bytes() != damaged


def test_the_store_stays_within_its_limit(empty_store, tmp_path, monkeypatch):
    monkeypatch.setenv("CLIPLINE_CACHE_GB", "0.00001")
    for seed in range(8):
        probe(write_video(tmp_path / "a.mp4", panning(seed, 48)), "I")
        assert 0 < sum(file.stat().st_size for file in empty_store.iterdir()) <= 10_000


def test_a_store_that_cannot_be_written_only_warns(empty_store, pieces):
    empty_store.touch()
    with pytest.warns(clipline.CliplineWarning, match="CLIPLINE_CACHE"):
        assert probe(pieces[0], "I")["I"].shape == (3, 192)


def test_several_processes_at_once(empty_store, pieces):
    command = [sys.executable, "-m", "clipline", "order", pieces[0].parent]
    for process in [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]:
        assert process.communicate()[0].splitlines() == list(map(str, pieces))
    together = set(empty_store.iterdir())
    shutil.rmtree(empty_store)
    clipline.order(pieces)
    assert set(empty_store.iterdir()) >= together
