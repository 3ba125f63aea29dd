"""Pieces as devices and streams leave them: cut at a byte count, without a header, or with a clock that leaps."""

import json
import random
import shutil
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest
from footage import ffmpeg, film, write_video

import clipline
from clipline.errors import ClipError, CliplineWarning, SettingError
from clipline.export import write_report, write_videos
from clipline.joining.truncation import cut_off_picture
from clipline.media import leaps
from clipline.media.byte_cuts import continuation
from clipline.media.companions import companions_of
from clipline.media.container import Source
from clipline.media.discover import find_clips
from clipline.media.sound import Sound
from clipline.media.spliced import Extent, open_spliced
from clipline.media.video import Video
from clipline.ordering import Ordering

H264 = "-c:v", "libx264", "-preset", "veryfast", "-g", 24, "-sc_threshold", 0, "-threads", 1
VP8 = "-c:v", "libvpx", "-deadline", "realtime", "-g", 48, "-keyint_min", 48
ROUNDS = 40
MPEG2 = "-c:v", "mpeg2video", "-q:v", 2, "-g", 15, "-bf", 2, "-c:a", "ac3"


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    """Six seconds, with a keyframe at each."""
    folder = tmp_path_factory.mktemp("master")
    frames, sound = film(3, 6)
    ffmpeg("-i", write_video(folder / "raw.mp4", frames, sound=sound), *H264, folder / "master.mp4")
    return folder / "master.mp4"


def pictures(path):
    lines = ffmpeg("-i", path, "-map", "0:v", "-fps_mode", "passthrough", "-f", "framemd5", "-").splitlines()
    return [line.split()[-1] for line in lines if not line.startswith(b"#")]


def sound_seconds(path):
    return len(ffmpeg("-i", path, "-map", "0:a", "-ac", 1, "-ar", 1000, "-f", "u8", "-")) / 1000


def starts(path):
    return np.array([frame.start_seconds for frame in Video(Source(path)).frames()])


def joined(clips, folder):
    written = write_videos(Ordering(clips, [clips], []), folder)
    assert not written.failed
    return written.videos[0]


def manifest_pieces(folder):
    return json.loads((folder / "clipline-manifest.json").read_text())["recordings"][0]["pieces"]


def cut_in_three(whole, unit, repeated=0):
    data = whole.read_bytes()
    third = len(data) // 3 // unit * unit
    clips = [whole.with_stem(name) for name in "cab"]
    for clip, start, end in zip(
        clips, (0, third - repeated, 2 * third - repeated), (third, 2 * third, None), strict=True
    ):
        clip.write_bytes(data[start:end])
    return clips


def dash(master, folder, *options, language=None):
    """The pictures' fragments in order. All files get names that tell nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    ffmpeg("-i", master, "-c", "copy", *options, "-f", "dash", "-seg_duration", 2, folder / "list.mpd")
    (folder / "list.mpd").unlink()
    if language:  # FFmpeg names it only in the list
        header = bytearray((folder / "init-stream0.m4s").read_bytes())
        at = header.index(b"mdhd") + 24
        header[at : at + 2] = sum(ord(letter) - 96 << 10 - 5 * n for n, letter in enumerate(language)).to_bytes(2)
        (folder / "init-stream0.m4s").write_bytes(header)
    luck = random.Random(repr(options))
    renamed = {file.name: file.rename(folder / f"f_{luck.getrandbits(32):08x}") for file in sorted(folder.glob("*-*"))}
    return [file for name, file in renamed.items() if name.startswith("chunk-stream0")]


def test_spliced_files_read_as_one(tmp_path):
    (file := tmp_path / "a").write_bytes(b"0123456789")
    spliced = open_spliced((Extent(file, 2, 6), b"", b"xy", Extent.whole(file)), [(3, b"ABCD"), (15, b"!")])
    for at in range(18):
        spliced.raw.seek(at)
        assert spliced.raw.readall() == b"234ABCD12345678!"[at:]


@pytest.mark.parametrize(
    ("name", "options", "unit", "repeated"),
    [
        ("whole.mts", ("-c:v", "copy", "-c:a", "ac3", "-mpegts_m2ts_mode", 1), 192, 0),
        ("whole.ts", ("-c", "copy"), 1, 0),
        ("whole.ts", ("-c", "copy"), 188, 188 * 3),
        ("whole.ts", ("-c", "copy"), 188, 188 * 60),
        ("whole.vob", (*MPEG2, "-f", "dvd"), 2048, 0),
    ],
)
@pytest.mark.filterwarnings("ignore::clipline.errors.CliplineWarning")
def test_a_stream_cut_at_a_byte_count_loses_no_frame(master, tmp_path, name, options, unit, repeated):
    ffmpeg("-i", master, *options, whole := tmp_path / name)
    clips = cut_in_three(whole, unit, repeated)
    clips[1].with_suffix(".srt").write_text("1\n00:00:00,100 --> 00:00:00,500\nHello\n")
    video = joined(clips, tmp_path / "out")
    assert pictures(video.path) == pictures(whole)
    assert sound_seconds(video.path) == pytest.approx(6, abs=0.1)
    pieces = manifest_pieces(tmp_path / "out")
    assert len(pieces) == 3
    assert sum(piece["used_seconds"] for piece in pieces) == pytest.approx(6, abs=0.1)
    assert f"00:00:0{int(pieces[1]['start_seconds'] + 0.1)}," in video.path.with_suffix(".srt").read_text()


def test_a_whole_last_frame_of_an_open_group_is_kept(master, tmp_path):
    ffmpeg("-i", master, "-frames:v", 46, *MPEG2, "-f", "dvd", whole := tmp_path / "whole.vob")
    assert cut_off_picture(Source(whole), 2.4) is None


def test_only_true_neighbours_are_joined_as_bytes(master, tmp_path):
    ffmpeg("-i", master, "-c", "copy", tmp_path / "whole.ts")
    first, second, third = cut_in_three(tmp_path / "whole.ts", 188)
    assert continuation(first, second)
    assert not continuation(first, third)
    assert not continuation(second, first)
    second.write_bytes(second.read_bytes()[188 * 3 :])
    assert not continuation(first, second)


@pytest.mark.parametrize(("suffix", "codecs"), [(".ts", H264), (".vob", MPEG2)])
@pytest.mark.parametrize("offset", [0, 600, 90_000])
def test_a_clock_that_leaps_or_restarts_is_mended(master, tmp_path, suffix, codecs, offset):
    halves = tmp_path / f"0{suffix}", tmp_path / f"1{suffix}"
    ffmpeg("-i", master, "-t", 3, *codecs, halves[0])
    ffmpeg("-ss", 3, "-i", master, *codecs, "-output_ts_offset", offset, halves[1])
    (both := tmp_path / f"both{suffix}").write_bytes(b"".join(half.read_bytes() for half in halves))
    video = Video(Source(both))
    assert len(starts(both)) == 144
    assert starts(both)[-1] == pytest.approx(6, abs=0.15)
    assert video.stated_seconds == pytest.approx(6, abs=0.2)
    assert next(video.frames(5)).start_seconds == pytest.approx(5, abs=0.05)
    assert Sound(video.source, 8000, origin_seconds=video.origin_seconds).take(0, 99).end / 8000 < 6.2


def test_a_leap_is_found_in_a_file_that_is_only_sampled(master, tmp_path, monkeypatch):
    monkeypatch.setattr(leaps, "BLOCK_BYTES", 2048)
    ffmpeg("-i", master, "-c", "copy", steady := tmp_path / "a.ts")
    assert not leaps.mended_stamps(open_spliced((Extent.whole(steady),)))
    assert leaps.mended_stamps(open_spliced((Extent.whole(steady),) * 2))


@pytest.mark.parametrize("sound", [("-an",), ("-af", "apad=whole_dur=26")])
def test_a_real_pause_stays(master, tmp_path, sound):
    pause = "-vf", "setpts='PTS+gte(T,3)*20/TB'", "-fps_mode", "passthrough"
    ffmpeg("-i", master, *pause, *sound, *H264, "-bf", 0, paused := tmp_path / "a.ts")
    assert np.diff(starts(paused)).max() == pytest.approx(20, abs=0.1)


def test_a_last_fragment_that_is_there_twice_follows_itself(master, tmp_path):
    ffmpeg("-i", master, "-c", "copy", "-movflags", "cmaf+frag_keyframe+skip_trailer", file := tmp_path / "a.mp4")
    data = file.read_bytes()
    file.write_bytes(data + data[data.rindex(b"moof") - 4 :])
    video = Video(Source(file))
    assert len(starts(file)) == 168
    assert video.last_frame().end_seconds == pytest.approx(7, abs=0.1)


def test_b_frames_in_an_avi_get_even_times(master, tmp_path):
    ffmpeg("-i", master, "-an", *H264, "-bf", 3, "-b_strategy", 0, avi := tmp_path / "a.avi")
    assert starts(avi) == pytest.approx(np.arange(144) / 24)
    assert next(Video(Source(avi)).frames(3.51)).start_seconds == pytest.approx(3.5)
    assert starts(joined([avi, shutil.copy(avi, tmp_path / "b.avi")], tmp_path / "out").path) == pytest.approx(
        np.arange(288) / 24, abs=0.002
    )


def test_fragments_find_their_header_and_their_sound(run, master, tmp_path):
    fragments = dash(master, tmp_path / "pile")
    (order := tmp_path / "order.json").write_text(run("order", tmp_path / "pile", "--json").stdout)
    saved = clipline.load_ordering(order)
    assert saved.groups == [fragments]
    (video,) = write_videos(saved, tmp_path / "out").videos
    assert pictures(video.path) == pictures(master)
    assert not video.notes
    assert sound_seconds(video.path) == pytest.approx(6, abs=0.05)
    listed = [file for piece in manifest_pieces(tmp_path / "out") for file in (piece, *piece["companions"])]
    assert {(tmp_path / "out" / file["path"]).resolve() for file in listed} == set((tmp_path / "pile").iterdir())
    for companion in companions_of(fragments[0]):
        with pytest.raises(SettingError, match="one of the clips"):
            write_report(saved, companion, overwrite=True)

    companions_of(fragments[0])[-1].unlink()
    assert "only copy" in write_videos(saved, tmp_path / "out", overwrite=True).kept[0].reason


def test_a_lone_fragment_becomes_a_video_that_plays(master, tmp_path):
    video = joined(dash(master, tmp_path / "pile")[1:2], tmp_path / "out")
    assert video.path.suffix == ".mp4"
    assert pictures(video.path) == pictures(master)[48:96]


def test_fragments_of_a_live_stream_whose_clock_tells_the_date(master, tmp_path):
    live = "-output_ts_offset", 1_700_000_000, "-hls_segment_options", "movflags=+frag_discont"
    ffmpeg("-i", master, "-c", "copy", *live, "-hls_time", 2, "-hls_segment_type", "fmp4", tmp_path / "a.m3u8")
    video = joined(sorted(tmp_path.glob("*.m4s")), tmp_path / "out")
    assert pictures(video.path) == pictures(master)


def test_the_best_of_several_qualities_is_taken(master, tmp_path):
    dash(master, tmp_path / "pile", *H264, "-s", "64x36", "-c:a", "aac", "-b:a", "48k")
    best = dash(master, tmp_path / "pile")
    with pytest.warns(CliplineWarning, match="sound segments"):
        assert clipline.order(tmp_path / "pile").recordings == [best]
    assert all(Video(Source(fragment)).has_sound for fragment in best)


def tone(hertz):
    return "-vn", "-c:a", "aac", "-af", f"aeval=0.3*sin(2*PI*{hertz}*t):c=same"


def pitches(path, track):
    """The loudest one in each second."""
    raw = ffmpeg("-i", path, "-map", f"0:a:{track}", "-ac", 1, "-ar", 8000, "-f", "f32le", "-")
    seconds = np.frombuffer(raw, np.float32)[: 5 * 8000].reshape(5, -1)
    return set(np.abs(np.fft.rfft(seconds)).argmax(1).round(-1).tolist())


@pytest.mark.parametrize(
    ("places", "options", "is_guessed"),
    [
        (("", "", ""), (), True),
        (("", "", ""), ("-ar", 32000), False),
        (("video", "audio/en", "audio/fr"), (), False),
        (("video/720", "audio/en", "audio/fr"), (), False),
    ],
)
@pytest.mark.filterwarnings("ignore::clipline.errors.CliplineWarning")
def test_two_sounds_for_one_picture_become_two_tracks(master, tmp_path, places, options, is_guessed):
    picture, english, french = (tmp_path / "pile" / place for place in places)
    fragments = dash(master, picture, "-an")
    dash(master, english, *tone(300), language="eng")
    dash(master, french, *tone(900), *options, language="fra")
    video = joined(fragments, tmp_path / "out")
    with av.open(video.path) as container:
        heard = {(stream.language, *pitches(video.path, stream.index - 1)) for stream in container.streams.audio}
    assert heard == ({("und", 300), ("und", 900)} if is_guessed else {("eng", 300), ("fra", 900)})
    assert ["may swap" in note for note in video.notes] == [True] * is_guessed


@pytest.mark.parametrize("other_size", ["128x72", "64x36"])
def test_one_sound_is_not_given_to_two_films(master, tmp_path, other_size):
    fragments = dash(master, tmp_path, *H264)
    sound = companions_of(fragments[0])[-1]
    others = dash(master, tmp_path, *H264, "-an", "-vf", "negate", "-s", other_size)
    assert not any(Video(Source(fragment)).has_sound for fragment in fragments + others)
    with pytest.warns(CliplineWarning, match=f"no sound from {sound}, which may belong to another film"):
        clipline.order(fragments[0])


def test_sound_goes_to_the_film_of_its_length(master, tmp_path):
    fragments = dash(master, tmp_path)
    others = dash(master, tmp_path, *H264, "-an", "-vf", "negate", "-s", "64x36", "-t", 4)
    videos = [Video(Source(fragment)) for fragment in fragments + others]
    assert [(video.has_sound, video.source.damage) for video in videos] == [(True, None)] * 3 + [(False, None)] * 2


def test_sound_of_another_length_in_another_folder_is_named_and_not_taken(master, tmp_path):
    fragments = dash(master, tmp_path / "film", "-an")
    dash(master, tmp_path / "podcast", *tone(300), "-t", 4)
    video = Video(Source(fragments[0]))
    assert not video.has_sound
    assert f"no sound from {tmp_path / 'podcast'}" in video.source.damage


@pytest.mark.parametrize("picture", [H264, (*VP8, "-dash_segment_type", "webm")])
def test_webm_chunks_of_sound_go_with_their_picture(master, tmp_path, picture):
    pile = tmp_path / "pile"
    fragments = dash(master, pile, *picture, "-an")
    dash(master, pile, *tone(300), "-c:a", "libopus", "-dash_segment_type", "webm")
    assert clipline.order(pile).groups == [fragments]
    video = joined(fragments, tmp_path / "out")
    (whole := tmp_path / "whole").write_bytes(
        b"".join(map(Path.read_bytes, [companions_of(fragments[0])[0], *fragments]))
    )
    assert not video.notes
    assert pictures(video.path) == pictures(whole)
    assert pitches(video.path, 0) == {300}
    assert sound_seconds(video.path) == pytest.approx(6, abs=0.05)


def test_webm_chunks_use_the_header_of_the_first(master, tmp_path):
    ffmpeg("-i", master, *VP8, "-an", "-live", 1, "-cluster_time_limit", 9000, whole := tmp_path / "whole.webm")
    data = whole.read_bytes()
    clusters = [at for at in range(len(data)) if data.startswith(bytes.fromhex("1f43b675"), at)]
    (pile := tmp_path / "pile").mkdir()
    chunks = []
    for start, end in pairwise([0, *clusters[1:], None]):
        chunks.append(pile / f"{99999 - start}")
        chunks[-1].write_bytes(data[start:end])
    assert len(chunks) > 2
    assert clipline.order(pile).groups == [chunks]
    assert pictures(joined(chunks, tmp_path / "out").path) == pictures(whole)


def test_what_cannot_be_used_is_named_with_its_cause(master, tmp_path):
    pile = tmp_path / "pile"
    orphans = dash(master, pile, "-an")
    companions_of(orphans[0])[0].unlink()
    for other in dash(master, pile, *H264, "-s", "64x36", "-an"):  # which leaves a header that does not fit
        other.unlink()
    (pile / "locked.ts").write_bytes(random.Random(0).randbytes(16 * 999))
    ffmpeg("-i", master, "-vn", "-c", "copy", pile / "song.m4a")
    shutil.copy(master, pile)
    with pytest.warns(CliplineWarning, match="passed over files of sound alone: 1 .*headers that no clip needs: 1"):
        reasons = {failure.path: failure.reason for failure in clipline.order(pile, on_error="skip").failed}
    assert "looks encrypted" in reasons.pop(pile / "locked.ts")
    assert set(reasons) == set(orphans)
    assert all("without its header" in reason for reason in reasons.values())


@pytest.mark.filterwarnings("ignore::clipline.errors.CliplineWarning")
def test_mangled_pieces_are_read_or_refused(master, tmp_path):
    luck = random.Random(1)
    pile = tmp_path / "pile"
    fragments = dash(master, pile, "-t", 2)
    ffmpeg("-i", master, "-t", 1, "-c", "copy", stream := pile / "a.ts")
    stream.write_bytes(stream.read_bytes() * 2)
    (pile / "whole.mp4").write_bytes(companions_of(fragments[0])[0].read_bytes() + fragments[0].read_bytes() * 2)
    for file in luck.choices(sorted(pile.iterdir()), k=ROUNDS):
        original = file.read_bytes()
        data = bytearray(original[: luck.choice([None, None, luck.randrange(len(original))])])
        for _ in range(luck.randrange(1, 9) if data else 0):
            data[luck.randrange(min(len(data), luck.choice([200, 900, 99999])))] = luck.choice(
                [0, 1, 255, luck.randrange(256)]
            )
        file.write_bytes(data)
        for clip in find_clips(pile):
            with suppress(ClipError):
                Video(Source(clip))
        continuation(stream, file)
        file.write_bytes(original)
