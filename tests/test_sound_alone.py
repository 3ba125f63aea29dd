"""Pieces that hold only sound go through the same ordering and exports as videos."""

import shutil
from itertools import pairwise

import numpy as np
import opentimelineio as otio
import pytest
from footage import SAMPLE_RATE, ffmpeg, melody

import clipline
from clipline import ClipError, Join, Ordering
from clipline.errors import CliplineWarning
from clipline.export import write_videos

CUTS = 0, 100_003, 190_011, 288_000  # in samples, at no packet's edge


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    folder = tmp_path_factory.mktemp("master")
    (folder / "raw").write_bytes(melody(5, 6).tobytes())
    ffmpeg("-f", "f32le", "-ar", SAMPLE_RATE, "-i", folder / "raw", "-c:a", "pcm_s16le", folder / "master.wav")
    return folder / "master.wav"


def samples(path):
    return np.frombuffer(ffmpeg("-i", path, "-f", "f32le", "-"), np.float32)


def encoded_pieces(master, folder, suffixes, overlap_samples=0):
    folder.mkdir(exist_ok=True)
    clips = [folder / f"{name}{suffix}" for name, suffix in zip("cab", suffixes, strict=True)]
    outputs = []
    for clip, (start, end) in zip(clips, pairwise(CUTS), strict=True):
        outputs += "-af", f"atrim=start_sample={start}:end_sample={end + overlap_samples},asetpts=N/SR/TB", clip
    ffmpeg("-i", master, *outputs)
    return clips


def joined(clips, folder, **options):
    ordering = Ordering(clips, [clips], [Join(a, b, 1, 0, gap_seconds=1.0) for a, b in pairwise(clips)])
    written = write_videos(ordering, folder, **options)
    assert not written.failed
    return written.videos[0]


def test_a_folder_of_sound_is_ordered_and_exported(run, tmp_path):
    # Not the melody: a held note fits at many offsets, so its overlaps have no proof and stay.
    ffmpeg("-f", "lavfi", "-i", "anoisesrc=d=6:c=pink:a=0.3:seed=1", master := tmp_path / "master.wav")
    clips = encoded_pieces(master, tmp_path / "pile", [".wav"] * 3, overlap_samples=30_011)
    ffmpeg("-i", clips[1], tmp_path / "pile" / "a worse copy.mp3")
    exports = "--join", tmp_path / "out", "--report", tmp_path / "r.html", "--timeline", tmp_path / "t.otio"
    run("order", tmp_path / "pile", *exports)
    (recording,) = (tmp_path / "out").glob("recording-*")
    assert recording.suffix == ".wav"
    np.testing.assert_array_equal(samples(recording), samples(master))
    assert len(set((tmp_path / "r.html").read_text().split("base64,"))) > 6
    (track,) = otio.adapters.read_from_file(str(tmp_path / "t.otio")).tracks
    assert (track.kind, [clip.name for clip in track]) == ("Audio", [clip.name for clip in clips])


@pytest.mark.parametrize("suffix", [".wav", ".m4a", ".opus"])
def test_pieces_that_touch_are_put_in_order(master, tmp_path, suffix):
    clips = encoded_pieces(master, tmp_path, [suffix] * 3)
    assert clipline.order(tmp_path).groups == [clips]


@pytest.mark.parametrize(
    ("suffixes", "suffix", "is_copied"),
    [([".wav"] * 3, ".wav", True), ([".flac"] * 3, ".flac", False), ([".wav", ".flac", ".aiff"], ".flac", False)],
)
def test_lossless_sound_comes_back_sample_for_sample(master, tmp_path, suffixes, suffix, is_copied):
    recording = joined(encoded_pieces(master, tmp_path, suffixes), tmp_path / "out")
    assert (recording.path.suffix, not recording.notes) == (suffix, is_copied)
    np.testing.assert_array_equal(samples(recording.path), samples(master))


@pytest.mark.parametrize("suffix", [".m4a", ".mp3", ".opus"])
def test_pieces_of_one_stream_give_that_stream_back(master, tmp_path, suffix):
    ffmpeg("-i", master, whole := tmp_path / f"whole{suffix}")
    split = "-f", "segment", "-segment_time", 2.1, "-reset_timestamps", 1
    ffmpeg("-i", whole, "-c", "copy", *split, tmp_path / f"piece%d{suffix}")
    recording = joined(sorted(tmp_path.glob("piece*")), tmp_path / "out")
    assert (recording.path.suffix, recording.notes) == (suffix, [])
    assert samples(whole)[4096:-4096].tobytes() in samples(recording.path).tobytes()


@pytest.mark.parametrize("suffix", [".mp3", ".opus"])
def test_pieces_that_were_encoded_one_by_one_run_on_without_a_hole(master, tmp_path, suffix):
    recording = joined(encoded_pieces(master, tmp_path, [suffix] * 3), tmp_path / "out")
    wanted = samples(master)
    assert recording.path.suffix == suffix
    assert (samples(recording.path) - wanted).std() < 0.3 * wanted.std()


def test_a_gap_in_sound_can_be_held_open(master, tmp_path):
    recording = joined(encoded_pieces(master, tmp_path, [".wav"] * 3), tmp_path / "out", keep_gaps=True)
    first, second, third = np.split(samples(master), CUTS[1:3])
    silence = np.zeros(SAMPLE_RATE)
    np.testing.assert_array_equal(samples(recording.path), np.concatenate([first, silence, second, silence, third]))


def test_a_song_among_videos_does_no_harm(pieces, tmp_path):
    clips = [tmp_path / piece.name for piece in pieces[:2]]
    for piece in pieces[:2]:
        shutil.copy(piece, tmp_path)
    art = "-map", "0:a", "-map", "0:v", "-frames:v", 1, "-c:v", "mjpeg", "-disposition:v", "attached_pic"
    ffmpeg("-i", pieces[2], *art, song := tmp_path / "song.mp3")
    with pytest.warns(CliplineWarning, match="files of sound alone: 1"):
        assert clipline.order(tmp_path).groups == [clips]
    with pytest.raises(ClipError, match="only sound or cover art"):
        clipline.order([*clips, song])
    mixed = [clips[1], song]
    (failure,) = write_videos(Ordering(mixed, [mixed], []), tmp_path / "out").failed
    assert "sound alone and video cannot be joined" in failure.reason
