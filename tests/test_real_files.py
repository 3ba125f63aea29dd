"""Files as phones, cameras, messengers and recovery tools leave them. Each is made here, beside a plain copy."""

import json
import os
import socket
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest
from footage import SAMPLE_RATE, ffmpeg, film, flat, panning, write_video
from probes import probe

import clipline

REST = ", et je ne sais pas où aller ce soir, alors je suis rentrée à la maison\n"
SRT = "1\n00:00:00,100 --> 00:00:00,500\n<i>Le</i> café était <b>fermé</b>" + REST
ASS = (
    "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:00:00.10,0:00:00.50,Default,,0,0,0,,{\\i1}Le{\\i0}\\Ncafé était fermé" + REST
)


@pytest.fixture(scope="module")
def plain(examples):
    return examples[1]


def altered(source, target, *options):
    ffmpeg("-i", source, "-crf", 14, "-preset", "veryfast", *options, target)
    return target


def tagged(source, target, **turn):
    with av.open(source) as stored, av.open(target, "w") as output:
        stream = output.add_stream_from_template(stored.streams.video[0])
        stream.set_display_rotation(**turn)
        for packet in stored.demux(video=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return target


def hdr(transfer):
    mapping = "setparams=range=tv:color_primaries=bt709:color_trc=bt709:colorspace=smpte170m,"
    mapping += "zscale=t=linear:npl=203,format=gbrpf32le,"
    mapping += f"zscale=p=bt2020:t={transfer}:m=2020_ncl:r=tv:npl=203,format=yuv420p10le"
    return "-vf", mapping, "-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc"


ALTERATIONS = {
    "rotated": (("-vf", "transpose=1"), {"degrees": 90}),
    "upside down": (("-vf", "hflip,vflip"), {"degrees": 180}),
    "mirrored": (("-vf", "hflip"), {"degrees": 0, "hflip": True}),
    "anamorphic": (("-vf", "scale=iw/2:ih,setsar=2"), None),
    "letterboxed": (("-vf", "pad=iw:ih+96:0:48"), None),
    "pillarboxed": (("-vf", "pad=iw+200:ih:100:0"), None),
    "ten bits": (("-pix_fmt", "yuv420p10le"), None),
    "PQ": (hdr("smpte2084"), None),
    "HLG": (hdr("arib-std-b67"), None),
    "BT.709": (("-vf", "zscale=min=170m:m=709", "-colorspace", "bt709"), None),
    "full range": (("-vf", "scale=out_range=pc", "-pix_fmt", "yuvj420p"), None),
    "interlaced": (("-vf", "fps=40,tinterlace=interleave_top,setfield=tff", "-flags", "+ilme+ildct"), None),
}


@pytest.mark.parametrize("name", ALTERATIONS)
def test_a_clip_stored_another_way_looks_and_orders_the_same(tmp_path, examples, plain, name):
    options, turn = ALTERATIONS[name]
    clip = altered(plain, tmp_path / "a.mp4", *options)
    clip = tagged(clip, tmp_path / "b.mp4", **turn) if turn else clip
    assert np.abs(probe(clip, "I")["I"] - probe(plain, "I")["I"]).mean() < 2
    ours, theirs = clipline.embed([clip, plain])
    assert ours @ theirs > 0.98
    mixed = [clip if example == plain else example for example in examples]
    assert clipline.order(mixed).groups == [mixed]


@pytest.mark.parametrize(("matrix", "tag"), [("170m", "smpte170m"), ("709", "bt709")])
def test_strong_colours_follow_the_matrix(tmp_path, matrix, tag):
    colours = "-f", "lavfi", "-i", "color=0x20C030:s=64x64:d=0.5,format=gbrp"
    ffmpeg(*colours, "-vf", f"zscale=m={matrix}:r=tv,format=yuv420p", "-colorspace", tag, tmp_path / "a.mp4")
    np.testing.assert_allclose(probe(tmp_path / "a.mp4", "I")["I"][0, :3], [0x20, 0xC0, 0x30], atol=4)


def test_interlaced_fields_are_blended(tmp_path):
    lines = np.tile(np.array([40, 200], np.uint8)[:, None, None], (12, 64, 128, 3)).reshape(12, 128, 128, 3)
    clip = altered(
        write_video(tmp_path / "a.mp4", lines), tmp_path / "b.mp4", "-vf", "setfield=tff", "-flags", "+ildct"
    )
    np.testing.assert_allclose(probe(clip, "I")["I"], 120, atol=10)  # either field alone is 80 away


def test_a_title_on_black_is_not_taken_for_bars(tmp_path):
    frames = np.zeros((24, 72, 128, 3), np.uint8)
    frames[:, 30:42, 48:80:4] = 255
    assert probe(write_video(tmp_path / "a.mp4", frames), "R")["R"].max() < 8


LEVELS = 20 + 3 * np.arange(72)


@pytest.mark.parametrize(
    ("name", "before", "after", "first"),
    [
        ("late.mp4", (), ("-output_ts_offset", 10), 0),
        ("late.ts", (), ("-output_ts_offset", 5000), 0),
        ("edit list.mp4", ("-ss", 0.5), (), 12),
        ("no duration.mkv", (), ("-live", 1), 0),
        ("no timestamps.h264", (), (), 0),
        ("no keyframe.ts", (), ("-ss", 0.3, "-copyinkf"), 24),
    ],
)
def test_odd_timing_gives_the_true_frames(tmp_path, name, before, after, first):
    whole = altered(write_video(tmp_path / "a.mp4", flat(LEVELS)), tmp_path / "b.mp4", "-g", 24, "-sc_threshold", 0)
    ffmpeg(*before, "-i", whole, "-c", "copy", *after, tmp_path / name)
    seen, expected = probe(tmp_path / name, "R")["R"].ravel(), LEVELS[first:]
    assert len(seen) - len(expected) in range(16)
    np.testing.assert_allclose(seen[: len(expected)], expected, atol=1.6)


def test_a_variable_rate_keeps_the_true_first_and_last_frames(tmp_path):
    frames, rng = panning(0, 200), np.random.default_rng(0)
    clips = [
        write_video(tmp_path / f"{i}.mp4", half, times=np.cumsum(rng.uniform(0.02, 0.15, 100)))
        for i, half in enumerate(np.split(frames, 2))
    ]
    (join,) = clipline.order(clips).joins
    assert (join.before, join.overlap_seconds, join.doubt) == (clips[0], 0, None)


@pytest.mark.parametrize("count", [1, 12])
def test_the_shortest_clips_give_finite_results(tmp_path, count):
    clips = [write_video(tmp_path / f"{i}.mp4", frames) for i, frames in enumerate(np.split(panning(0, 2 * count), 2))]
    assert np.isfinite(clipline.embed(clips, model="default")).all()
    ordering = clipline.order(clips, one_sequence=True)
    assert 0 <= ordering.joins[0].confidence <= 1
    assert not clipline.export.write_videos(ordering, tmp_path / "out").failed
    clipline.export.write_report(ordering, tmp_path / "r.html")


def test_an_hour_of_4k_takes_no_more_memory_than_a_minute(tmp_path):
    def peak(seconds):
        clip = tmp_path / f"{seconds}.mp4"
        ffmpeg("-stream_loop", seconds // 30 - 1, "-i", tmp_path / "one.mp4", "-c", "copy", clip)
        tracemalloc.start()
        segments = len(probe(clip, "I", frames_per_segment=1)["I"])
        clipline.order(clip)
        most = tracemalloc.get_traced_memory()[1] - 3 * segments * 192 * 4  # less the result and its copies
        tracemalloc.stop()
        return segments, most

    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=3840x2160:r=1/30:d=30", "-preset", "ultrafast", tmp_path / "one.mp4")
    peak(30)
    (_, minute), (segments, hour) = peak(60), peak(3600)
    assert segments == 5400
    assert hour < minute + 5e6


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mp3.mp4", ("-c:a", "libmp3lame", "-ar", 22050)),
        ("opus.mkv", ("-c:a", "libopus")),
        ("surround.mp4", ("-af", "pan=5.1|c0=c0|c1=c0|c2=c0|c3=c0|c4=c0|c5=c0")),
        ("slow.mp4", ("-ar", 8000)),
        ("fast.mov", ("-c:a", "pcm_s24le", "-ar", 96000)),
        ("longer.mp4", ("-af", "apad=pad_dur=3")),
        ("shorter.mp4", ("-af", "atrim=end=1.9")),
    ],
)
def test_any_sound_lines_up_with_the_picture(tmp_path, name, options):
    times = np.arange(4 * SAMPLE_RATE) / SAMPLE_RATE
    beep = np.sin(2000 * np.pi * times) * ((times > 1.38) & (times < 1.45)) / 2
    ffmpeg(
        "-i", write_video(tmp_path / "a.mp4", flat([90] * 96), sound=beep), "-c:v", "copy", *options, tmp_path / name
    )
    features = probe(tmp_path / name, "AR")
    assert (features["A"][:, 0] > 0.1).tolist() == [0, 0, 1, 0, 0, 0]
    assert features.masks["A"].tolist() == [1, 1, 1] + [name != "shorter.mp4"] * 3


def test_cover_art_several_streams_and_a_gif(tmp_path, pieces):
    ffmpeg("-i", pieces[0], "-frames:v", 1, cover := tmp_path / "cover.jpg")
    art = "-map", "0:a", "-map", "1", "-c", "copy", "-disposition:v", "attached_pic"
    ffmpeg("-i", pieces[0], "-i", cover, *art, tmp_path / "song.m4a")
    with pytest.raises(clipline.ClipError, match="only sound or cover art"):
        probe(tmp_path / "song.m4a", "I")
    small = write_video(tmp_path / "small.mp4", flat([0] * 48, size=32))
    ffmpeg("-i", small, "-i", pieces[0], "-map", "0:v", "-map", "1:v", "-c", "copy", tmp_path / "both.mkv")
    np.testing.assert_array_equal(probe(tmp_path / "both.mkv", "I")["I"], probe(pieces[0], "I")["I"])
    ffmpeg("-i", pieces[1], "-vf", "split[a][b];[a]palettegen[p];[b][p]paletteuse", tmp_path / "b.gif")
    assert clipline.order([tmp_path / "b.gif", pieces[0]]).paths == [pieces[0], tmp_path / "b.gif"]


@pytest.mark.parametrize(
    ("suffix", "harm"), [(".mp4", "hole"), (".ts", "hole"), (".mkv", "hole"), (".mp4", "cut"), (".mkv", "cut")]
)
def test_damage_is_passed_over_and_reported(tmp_path, suffix, harm):
    frames, tune = film(0, 10)
    source = write_video(tmp_path / "a.mp4", frames, sound=tune, keyframe_every=24)
    ffmpeg("-i", source, "-c", "copy", "-movflags", "+faststart", clip := tmp_path / f"b{suffix}")
    whole, middle = clip.read_bytes(), clip.stat().st_size // 2
    clip.write_bytes(whole[:middle] + (bytes(9000) + whole[middle + 9000 :]) * (harm == "hole"))
    with pytest.warns(clipline.CliplineWarning, match=clip.name):
        seen = probe(clip, "I")["I"]
    assert len(seen) == 15 if harm == "hole" else 5 < len(seen) < 10
    np.testing.assert_allclose(seen[:4], probe(source, "I")["I"][:4])


def test_an_mp4_without_its_index_names_a_repair_tool(run, tmp_path, pieces):
    whole = pieces[0].read_bytes()
    (tmp_path / "file0001.chk").write_bytes(whole[: whole.rindex(b"moov") - 4])
    assert "index is missing, as after a cut-off recording or download; copy it again or repair it with untrunc" in (
        run("order", tmp_path, status=1).stderr
    )


NAMES = [
    "a b 'c\" d.mp4",
    "http:x.mp4",
    "concat:a|b.mp4",
    "%03d.mp4",
    "-v.mp4",
    "Видео 動画.MP4",
    "bare",
    os.fsdecode(b"\xe9.mp4"),
]


def test_odd_names_and_tags_change_nothing(run, tmp_path, pieces):
    ffmpeg(
        "-i",
        pieces[0],
        "-c",
        "copy",
        "-metadata",
        title := os.fsdecode(b"title=\xff\xfe"),
        "-metadata:s:v",
        title,
        tagged := tmp_path / "t.mkv",
    )
    np.testing.assert_array_equal(probe(tagged, "I")["I"], probe(pieces[0], "I")["I"])
    (folder := tmp_path / "odd").mkdir()
    for name, frames in zip(NAMES, np.split(panning(9, 24 * len(NAMES)), len(NAMES)), strict=True):
        write_video(tmp_path / "x.mp4", frames).rename(folder / name)
    exports = "--join", "../out", "--links", "../out", "--report", "../r.html", "--timeline", "../t.otio"
    answer = run("order", "--json", *exports, "--", *sorted(NAMES), cwd=folder).stdout
    (tmp_path / "order.json").write_text(answer)
    assert json.loads(answer)["groups"] == [NAMES]
    run("export", "../order.json", "--copies", "../copies", cwd=folder)
    run("extract", ".", "--modalities", "R", "--out", "../features", cwd=folder)
    run("embed", ".", "--modalities", "R", "--out", "../e.npz", cwd=folder)
    assert sorted(np.load(tmp_path / "e.npz")["paths"]) == sorted(NAMES)
    assert [len(list((tmp_path / name).iterdir())) for name in ("copies", "features")] == [len(NAMES)] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.fr.srt", SRT), ("a.vtt", "WEBVTT\n\n" + SRT.replace(",1", ".1").replace(",5", ".5")), ("a.ass", ASS)],
)
def test_subtitles_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert probe(write_video(tmp_path / "a.mp4", flat([90] * 16)), "S")["S"].tolist() == [[0, 0, 1, 0]]


def test_an_option_names_the_encoding(run, tmp_path):
    clip = write_video(tmp_path / "a.mp4", flat([90] * 16))
    (tmp_path / "a.srt").write_text(SRT.partition("<i>")[0] + "привет", "koi8-r")
    assert probe(clip, "S", subtitle_encoding="koi8-r")["S"].tolist() == [[0, 0, 0, 1]]
    call = "extract", clip, "--modalities", "S", "--out", tmp_path, "--subtitle-encoding"
    assert "a.srt: not in utf-8" in run(*call, "utf-8", status=1).stderr
    assert "unknown encoding" in run(*call, "klingon", status=2).stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"),
        ("a.mkv", "ffconcat version 1.0\nfile '{}'\n"),
    ],
)
def test_a_playlist_is_never_followed(tmp_path, pieces, name, text):
    ffmpeg("-i", pieces[0], "-c", "copy", tmp_path / "real.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in "real.ts", f"http://127.0.0.1:{server.getsockname()[1]}/real.ts":
            (tmp_path / name).write_text(text.format(target))
            with pytest.raises(clipline.ClipError, match="not a video"):
                clipline.order(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("kind", ["partial", "pointer", "code"])
@pytest.mark.parametrize("backbone", ["P=places365", "R=c3d", "A=soundnet", "S=glove"])
def test_bad_weights_are_named_and_nothing_is_run(tmp_path, pieces, backbone, kind):
    import torch

    file, (modality, name) = tmp_path / "weights.pth", backbone.split("=")
    torch.save(Touches(tmp_path / "ran") if kind == "code" else {"conv1.weight": torch.zeros(9999)}, file)
    if kind != "code":
        pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 97\n"
        file.write_bytes(pointer if kind == "pointer" else file.read_bytes()[:9000])
    with pytest.raises(
        clipline.CliplineError, match=f"weights.pth: .*{'Git LFS' * (kind == 'pointer')}.*get .* from http"
    ):
        clipline.extract(pieces[0], modalities=modality, backbones={modality: name}, weights={name: file})
    assert not (tmp_path / "ran").exists()
