"""A joined video keeps what its pieces carried, and plays elsewhere. The ffmpeg command is the judge."""

import io
import json
import os
import shutil
import struct
import subprocess
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import pairwise

import av
import numpy as np
import opentimelineio as otio
import pytest
from footage import ffmpeg, panning, write_video
from hypothesis import given as for_all
from hypothesis import strategies

from clipline import Join, Ordering
from clipline.export import write_numbered, write_timeline, write_videos
from clipline.joining.boxes import read_description, replace_description

H264 = "-c:v", "libx264", "-preset", "veryfast", "-crf", 16
HEVC = "-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none:pools=none", "-tag:v", "hvc1"
DOLBY_VISION = bytes.fromhex("00000020647676430100102540" + "00" * 19)


def box(name, content):
    return (8 + len(content)).to_bytes(4) + name + content


SPHERE = box(b"sv3d", box(b"svhd", bytes(5)) + box(b"proj", box(b"prhd", bytes(16)) + box(b"equi", bytes(20))))


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    noise = np.convolve(np.random.default_rng(0).normal(0, 0.3, 3 * 48000), np.ones(8) / 8, "same")
    return write_video(tmp_path_factory.mktemp("master") / "master.mp4", panning(2, 72, speed=2), sound=noise)


@pytest.fixture
def cut(master, tmp_path):
    def piece(start, *options, seconds=1, suffix=".mp4"):
        ffmpeg("-ss", start, "-i", master, "-t", seconds, *H264, *options, clip := tmp_path / f"{start}{suffix}")
        return clip

    return piece


def given(clips, overlap=0, **join):
    return Ordering(clips, [clips], [Join(a, b, 1, overlap, **join) for a, b in pairwise(clips)])


def joined(clips, overlap=0, keep_gaps=False, **join):
    ordering = given(clips, overlap, **join)
    written = write_videos(ordering, clips[0].parent / "out", keep_gaps=keep_gaps, overwrite=True)
    assert (written.failed, written.kept) == ([], [])
    return written.videos[0]


def probe(path):
    command = ["ffprobe", *"-v error -show_streams -show_format -show_chapters -of json".split(), path]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def pictures(path, track=0):
    options = "-fps_mode passthrough -s 64x36 -pix_fmt rgb24 -f rawvideo -".split()
    raw = ffmpeg("-i", path, "-map", f"0:v:{track}", *options)
    return np.frombuffer(raw, np.uint8).reshape(-1, 36 * 64 * 3).astype(float)


def samples(path, track=0):
    return np.frombuffer(ffmpeg("-i", path, "-map", f"0:a:{track}", "-ac", 1, "-f", "f32le", "-"), np.float32)


def add_box(file, entry, new):
    """Into the first sample entry of a file whose index comes last, so that no offset moves."""
    content = bytearray(file.read_bytes())
    at = 0
    for name in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", entry:
        while content[at + 4 : at + 8] != name:
            at += int.from_bytes(content[at : at + 4])
        size = int.from_bytes(content[at : at + 4])
        content[at : at + 4] = (size + len(new)).to_bytes(4)
        end = at + size
        at += 16 if name == b"stsd" else 8
    file.write_bytes(content[:end] + new + content[end:])


def with_readings(clip, kind, handler="Gyro"):
    """Adds a data track with four packets a second, each of which names its clip."""
    target = clip.with_stem(f"{clip.stem} readings")
    with av.open(clip) as source, av.open(target, "w", format="mp4") as output:
        picture = output.add_stream_from_template(source.streams.video[0], opaque=True)
        readings = output.add_data_stream("bin_data")
        readings.metadata["handler_name"] = handler
        readings.time_base = source.streams.video[0].time_base
        for number, packet in enumerate(packet for packet in source.demux(video=0) if packet.size):
            if number % 6 == 0:
                reading = av.Packet(f"{clip.stem}:{number // 6}".encode())
                reading.stream = readings
                reading.time_base = packet.time_base
                reading.pts = reading.dts = number * packet.duration
                reading.duration = 6 * packet.duration
                output.mux(reading)
            packet.stream = picture
            output.mux(packet)
    content = target.read_bytes().replace(b"gpmd", kind)
    target.write_bytes(content.replace(b"ftypisom", b"ftypqt  ") if clip.suffix == ".mov" else content)
    return target


@pytest.mark.parametrize(("suffix", "second"), [(".mp4", ()), (".mov", ("-vf", "scale=160:90,setsar=2"))])
def test_date_place_timecode_and_language_are_the_first_pieces(cut, suffix, second):
    def tags(start):
        date = "-metadata", f"creation_time=2021-06-05T10:00:0{start}Z", "-timecode", f"10:00:0{start}:00"
        return *date, "-metadata", f"location=+48.8{start}00+002.3500/", "-metadata:s:a", "language=fra"

    clips = [cut(0, *tags(0), suffix=suffix), cut(1, *tags(1), *second, suffix=suffix)]
    joined(clips)
    video = joined(clips)  # which replaces the first only if its stamp still fits
    found = probe(video.path)
    assert video.path.name == f"recording-01{suffix}"
    assert found["format"]["tags"]["creation_time"].startswith("2021-06-05T10:00:00")
    assert found["format"]["tags"]["location"].startswith("+48.80")
    assert found["streams"][0]["tags"]["timecode"] == "10:00:00:00"
    assert found["streams"][1]["tags"]["language"] == "fra"
    assert video.path.stat().st_mtime == datetime(2021, 6, 5, 10, tzinfo=UTC).timestamp()
    assert video.path.read_bytes().find(b"moov") < video.path.read_bytes().find(b"mdat")
    assert not any("could not be kept" in note for note in video.notes)


def test_sound_tracks_are_matched_by_language_and_encoded_one_by_one(cut):
    both = "-map", "0:v", "-map", "0:a", "-map", "0:a"
    first = "-metadata:s:a:0", "language=eng", "-metadata:s:a:1", "language=deu", "-filter:a:1", "volume=0"
    second = "-metadata:s:a:0", "language=ger", "-metadata:s:a:1", "language=eng", "-filter:a:0", "volume=0"
    video = joined([cut(0, *both, *first), cut(1, *both, *second, "-ar:a:0", 44100)])
    assert [stream["tags"]["language"] for stream in probe(video.path)["streams"][1:]] == ["eng", "deu"]
    assert np.abs(samples(video.path, 1)).max() < 1e-4 < samples(video.path, 0)[60000:].std()
    assert [note.partition(":")[0] for note in video.notes] == ["sound track 2 re-encoded"]


@pytest.mark.parametrize(
    ("suffix", "codecs"), [(".mov", ("pcm_s16le", "pcm_s24be")), (".mov", ("alac", "alac")), (".mkv", ("flac", "alac"))]
)
def test_lossless_sound_stays_lossless(cut, suffix, codecs):
    clips = [cut(start, "-c:a", codec, "-ar", 96000, suffix=suffix) for start, codec in enumerate(codecs)]
    video = joined(clips)
    assert video.path.suffix == suffix
    np.testing.assert_array_equal(samples(video.path), np.concatenate([samples(clip) for clip in clips]))


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_hevc_keeps_its_boxes_and_lists_each_set_of_headers(master, cut, suffix):
    clips = [cut(0, *HEVC, seconds=1.5, suffix=suffix), cut(1.125, *HEVC, "-preset", "fast", suffix=suffix)]
    for clip in clips:
        add_box(clip, b"hvc1", DOLBY_VISION + SPHERE)
    video = joined(clips, overlap=0.375)
    stream = probe(video.path)["streams"][0]
    assert (video.path.suffix, stream["codec_tag_string"]) == (suffix, "hvc1")
    assert "DOVI" in str(stream)
    assert "equirectangular" in str(stream)
    assert video.path.read_bytes().count(b"hvcC") > 1
    assert not any(note.startswith("pictures") for note in video.notes)
    assert np.abs(pictures(video.path) - pictures(master)[:51]).mean(1).max() < 12
    np.testing.assert_array_equal(pictures(video.path)[27:], pictures(clips[1]))

    assert "Dolby Vision could not be kept" in joined([clips[0], cut(2, "-s", "256x144")]).notes


def test_hdr_keeps_its_colours_and_boxes_even_if_one_piece_is_smaller(cut):
    pq = "-pix_fmt", "yuv420p10le", "-color_primaries", "bt2020", "-colorspace", "bt2020nc", "-color_trc", "smpte2084"
    clips = [cut(0, *HEVC, *pq), cut(1, *HEVC, *pq, "-s", "96x54")]
    display = box(b"mdcv", struct.pack(">8H2I", 8500, 39850, 6550, 2300, 35400, 14600, 15635, 16450, 6_000_000, 50))
    add_box(clips[0], b"hvc1", display + box(b"clli", struct.pack(">2H", 987, 321)))
    video = joined(clips)
    assert video.notes == [f"{clips[1]} re-encoded: it differs in size"]
    before, after = (probe(file)["streams"][0] for file in (clips[0], video.path))
    assert "'max_content': 987" in str(after)
    for trait in "side_data_list", "pix_fmt", "color_primaries", "color_space", "color_transfer":
        assert after[trait] == before[trait]
    assert np.abs(pictures(video.path)[24:] - pictures(clips[1])).mean() < 4


def test_a_joined_video_can_be_joined_again(cut, tmp_path):
    clips = [cut(0, *HEVC), cut(1, *HEVC, "-preset", "fast"), cut(2, *HEVC)]
    first_two = shutil.copy(joined(clips[:2]).path, tmp_path / "two.mp4")
    video = joined([first_two, clips[2]])
    assert video.notes == []
    np.testing.assert_array_equal(pictures(video.path), np.concatenate([pictures(clip) for clip in clips]))


def test_a_second_lens_is_kept(master, cut):
    lenses = "-map", "0:v", "-map", "0:v", "-map", "0:a", "-filter:v:1", "hflip"
    clips = [cut(0, *lenses, seconds=1.5), cut(1.125, *lenses)]
    video = joined(clips, overlap=0.375)
    for track in 0, 1:
        wanted = np.concatenate([pictures(clips[0], track)[:27], pictures(clips[1], track)])
        assert np.abs(pictures(video.path, track) - wanted).mean(1).max() < 4
    assert all("at the cuts" in note for note in video.notes)


@pytest.mark.parametrize(("suffix", "kind"), [(".mp4", b"gpmd"), (".mp4", b"camm"), (".mov", b"djmd")])
def test_readings_are_kept_under_their_own_description(cut, suffix, kind):
    clips = [with_readings(cut(start, "-bf", 0, seconds=1.5, suffix=suffix), kind) for start in (0, 1)]
    video = joined(clips, overlap=0.5)
    stream = probe(video.path)["streams"][1]
    assert (stream["codec_tag_string"], stream["tags"]["handler_name"], video.notes) == (kind.decode(), "Gyro", [])
    with av.open(video.path) as container:
        found = [(bytes(p).decode(), float(p.pts * p.time_base)) for p in container.demux(data=0) if p.size]
    assert found == [(f"0:{n}", n / 4) for n in range(4)] + [(f"1:{n}", 1 + n / 4) for n in range(6)]


def test_a_gopro_keeps_its_recovery_track_and_its_own_boxes_are_named(cut):
    clips = [with_readings(cut(start, "-bf", 0), b"fdsc", "GoPro SOS") for start in (0, 1)]
    content = clips[0].read_bytes()
    at = content.rindex(b"udta")
    clips[0].write_bytes(content[:at] + content[at:].replace(b"meta", b"LENS", 1))
    video = joined(clips)
    assert video.notes == ["the camera's own boxes (LENS) could not be kept"]
    assert probe(video.path)["streams"][1]["codec_tag_string"] == "fdsc"
    assert all(f"{clip}:{number}".encode() in video.path.read_bytes() for clip in (0, 1) for number in range(4))


def test_readings_that_the_container_cannot_hold_are_named(cut):
    video = joined([with_readings(cut(0, "-bf", 0), b"gpmd"), cut(1, "-c:a", "flac", suffix=".mkv")])
    assert "data stream 1 (Gyro) could not be kept" in video.notes


@for_all(strategies.lists(strategies.tuples(strategies.integers(0, 150), strategies.integers(0, 255)), max_size=4))
def test_damaged_boxes_are_passed_over(changes):
    media = box(b"hdlr", bytes(60)) + box(b"minf", box(b"stbl", box(b"stsd", bytes(16))))
    content = bytearray(box(b"moov", box(b"trak", box(b"tkhd", bytes(15) + b"\1") + box(b"mdia", media))))
    for at, byte in changes:
        content[at] = byte
    file = io.BytesIO(content)
    description = box(b"hdlr", bytes(4)) + box(b"stsd", bytes(range(40)))
    if replace_description(file, 1, description):
        assert read_description(file, 1) == description
    else:
        assert changes
    assert len(file.getvalue()) == len(content)


@pytest.mark.parametrize("odd", [0, 1])
def test_a_piece_that_differs_is_encoded_alone(master, cut, odd):
    clips = [cut(start, *(("-c:v", "mpeg4", "-q:v", 2, "-s", "96x54") if start == odd else ())) for start in range(3)]
    video = joined(clips)
    assert video.notes == [f"{clips[odd]} re-encoded: it differs in codec"]
    found = np.split(pictures(video.path), 3)
    for start, clip in enumerate(clips):
        assert np.abs(found[start] - pictures(clip)).mean() <= (8 if start == odd else 0)


@pytest.mark.parametrize(
    ("options", "degrees"),
    [
        (("-vf", "transpose=1"), 90),
        (("-pix_fmt", "yuvj420p"), 0),
        (("-pix_fmt", "yuv422p10le", "-vf", "scale=96:72,setsar=4/3"), 0),
    ],
)
def test_an_odd_piece_is_stored_as_the_others_are(cut, tmp_path, options, degrees):
    first = tmp_path / "first.mp4"
    with av.open(cut(0, *options)) as source, av.open(first, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees)
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            packet.stream = stream
            output.mux(packet)
    odd = cut(1, "-s", "96x54", "-an")
    video = joined([first, odd])
    assert video.notes == [f"{odd} re-encoded: it differs in size"]
    np.testing.assert_array_equal(pictures(video.path)[:24], pictures(first))
    found = pictures(video.path)[24:]
    assert np.abs(found - pictures(odd)).mean() <= 8
    assert found.std() == pytest.approx(pictures(odd).std(), rel=0.07)  # a wrong range is off by twice that


def test_untagged_hd_keeps_its_colours_when_it_is_encoded(tmp_path):
    clips = [tmp_path / "a.mkv", tmp_path / "b.mkv"]
    for clip, size in zip(clips, ("1280x720", "1440x810"), strict=True):
        ffmpeg("-f", "lavfi", "-i", f"color=0x20c040:{size}:24:0.125", "-c:v", "mpeg4", "-q:v", 1, clip)

    def levels(path):
        return np.frombuffer(ffmpeg("-i", path, "-s", "2x2", "-f", "rawvideo", "-"), np.uint8).reshape(-1, 6)

    video = joined(clips)
    assert video.notes[0].startswith("pictures re-encoded")
    assert np.abs(levels(video.path).astype(int) - levels(clips[0])[0]).max() <= 2


@pytest.mark.parametrize(
    ("join", "keep_gaps", "chapters", "seconds"),
    [
        ({"gap_seconds": 5.0}, False, [(0, "Start"), (1, "5 s missing")], 2),
        ({"gap_seconds": 5.0}, True, [(0, "Start"), (6, "5 s missing")], 7),
        ({"reason": "the picture"}, True, [(0, "Start"), (1, "Footage may be missing")], 2),
        ({"gap_seconds": 0.0, "reason": "the sound"}, True, [], 2),
        ({}, True, [], 2),
    ],
)
def test_a_gap_gets_a_chapter_and_can_be_held_open(cut, join, keep_gaps, chapters, seconds):
    video = joined([cut(0), cut(2)], keep_gaps=keep_gaps, **join)
    found = probe(video.path)
    assert [(float(mark["start_time"]), mark["tags"]["title"]) for mark in found["chapters"]] == chapters
    assert float(found["streams"][0]["duration"]) == pytest.approx(seconds, abs=0.05)
    assert len(samples(video.path)) / 48000 == pytest.approx(seconds, abs=0.05)
    assert video.notes == []


def test_chapters_are_carried_over(run, cut, tmp_path):
    clips = [cut(0), cut(1), cut(2)]
    saved = {"groups": [list(map(str, clips[:2]))]}
    saved["joins"] = [asdict(Join(str(clips[0]), str(clips[1]), 1, 0, gap_seconds=3))]
    (tmp_path / "order.json").write_text(json.dumps(saved))
    run("export", tmp_path / "order.json", "--join", tmp_path / "first", "--keep-gaps")
    video = joined([clips[2], tmp_path / "first" / "recording-01.mp4"])
    found = probe(video.path)
    assert [float(mark["start_time"]) for mark in found["chapters"]] == [0, 1, 5]
    assert (len(found["streams"]), video.notes) == (3, [])


@pytest.mark.parametrize("suffix", [".mp4", ".ts", ".mkv"])
def test_pieces_that_were_encoded_one_by_one_leave_no_dropout(master, cut, suffix):
    def quietest(sound):
        """The level of the quietest 5 ms, as a share of the usual one."""
        levels = np.sqrt(np.convolve(sound[4800:130000] ** 2, np.ones(240) / 240, "valid"))
        return levels.min() / np.median(levels)

    video = joined([cut(n / 2, "-c:a", "aac", "-b:a", "128k", seconds=0.5, suffix=suffix) for n in range(6)])
    assert video.notes == []
    assert quietest(samples(video.path)) > 0.8 * quietest(samples(master))


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_the_sound_of_one_stream_is_not_touched_at_its_splits(cut, tmp_path, suffix):
    whole = cut(0, "-g", 12, "-sc_threshold", 0, seconds=3, suffix=suffix)
    at = "-f", "segment", "-segment_time", 0.49, "-reset_timestamps", int(suffix == ".mp4")
    ffmpeg("-i", whole, "-c", "copy", *at, tmp_path / f"piece%d{suffix}")
    video = joined(sorted(tmp_path.glob("piece*")))
    assert samples(whole)[4096:-4096].tobytes() in samples(video.path).tobytes()


@pytest.mark.parametrize(("hours", "suffix"), [(1, ".mp4"), (30, ".mkv")])
@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_a_gap_of_hours_is_held_open(cut, hours, suffix, codec):
    clips = [cut(0, "-an", "-c:v", codec), cut(2, "-an", "-c:v", codec, "-s", "96x54")]
    video = joined(clips, keep_gaps=True, gap_seconds=3600.0 * hours)
    with av.open(video.path) as container:
        starts = [frame.time for frame in container.decode(video=0)]
    assert video.path.suffix == suffix
    assert starts == pytest.approx([n / 24 + (3600 * hours if n >= 24 else 0) for n in range(48)], abs=0.002)


@pytest.mark.parametrize(("rate", "timecode", "first"), [(24, "01:00:00:02", 86402), (29.97, "00:11:00;02", 19782)])
def test_the_timeline_counts_from_the_timecode(cut, tmp_path, rate, timecode, first):
    clip = cut(0, "-r", rate, "-timecode", timecode, suffix=" é.mov")
    write_timeline(given([clip]), tmp_path / "t.otio")
    found = otio.adapters.read_from_file(str(tmp_path / "t.otio")).find_clips()[0]
    assert found.media_reference.target_url == str(clip)
    assert found.source_range.start_time.value == found.available_range().start_time.value == first
    assert found.markers[0].comment == "Recording 1"


def test_links_keep_whole_characters_and_list_a_folder_a_few_times(tmp_path, monkeypatch):
    clips = [tmp_path / f"{number:02}x{'é' * 110}.mp4" for number in range(50)]
    for clip in clips:
        clip.touch()
    clips[7].with_suffix(".en.srt").touch()
    listed = []
    for name in "listdir", "scandir":
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(path) or real(path))
    files = write_numbered(given(clips), tmp_path / "out")
    assert len(files) == 51
    assert all(os.fsencode(file.name).decode().count("é") == 98 for file in files)
    assert len([path for path in listed if str(path) == str(tmp_path)]) < 5


def test_h264_plays_through_in_a_browser(master, cut, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    def streamed(kind):
        """With its sound in segments of its own."""
        (folder := tmp_path / kind).mkdir()
        tracks = "-map", "0:v", "-map", "0:a", "-var_stream_map", "v:0,name:v a:0,name:a"
        hls = "-g", 24, "-hls_time", 1, "-hls_segment_type", kind
        ffmpeg("-i", master, "-t", 2, *H264, *tracks, *hls, folder / "%v.m3u8")
        clips = sorted(folder.glob("v[0-9].*"))
        return write_videos(given(clips), tmp_path / "out").videos[0]

    def byte_cut():
        content = cut(0, "-g", 12, seconds=2, suffix=".ts").read_bytes()
        (first := tmp_path / "first.ts").write_bytes(content[: len(content) // 3])
        (second := tmp_path / "second.ts").write_bytes(content[len(content) // 3 :])
        return joined([first, second])

    kinds = {
        "fragments": lambda: streamed("fmp4"),
        "segments": lambda: streamed("mpegts"),
        "bytes": byte_cut,
        "plain": lambda: joined([cut(0), cut(1)]),
        "overlap": lambda: joined([cut(0, seconds=1.375), cut(1, "-preset", "ultrafast")], overlap=0.375),
        "transport": lambda: joined([cut(0, seconds=1.375, suffix=".ts"), cut(1, suffix=".ts")], overlap=0.375),
        "refitted": lambda: joined([cut(0, "-s", "96x54"), cut(1)]),
        "encoded": lambda: joined([cut(0, "-c:v", "mpeg4"), cut(1, "-c:v", "mpeg4", "-s", "96x54")]),
        "gap": lambda: joined([cut(0), cut(2)], keep_gaps=True, gap_seconds=0.5),
    }
    for kind, make in kinds.items():
        shutil.move(make().path, tmp_path / f"{kind}.mp4")
        shutil.rmtree(tmp_path / "out")
    # Frames that are loaded before playing starts would be counted twice.
    (tmp_path / "page.html").write_text("".join(f'<video muted preload=none src="{k}.mp4"></video>' for k in kinds))
    play = """videos => Promise.all(videos.map(video => new Promise(done => {
        video.onended = () => done(video.getVideoPlaybackQuality().totalVideoFrames);
        video.onerror = () => done(video.error.message);
        video.play().catch(error => done(error.message));
        setTimeout(() => done("stalled"), 30000);
    })))"""
    with sync_playwright() as browsers:
        page = browsers.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        frames = page.locator("video").evaluate_all(play)
    assert dict(zip(kinds, frames, strict=True)) == dict.fromkeys(kinds, 48)
