"""Only the times of subtitles change on their way into a joined video, and no caption is lost."""

import shutil
from itertools import pairwise

import pytest
from footage import ffmpeg

from clipline import Duplicate, Join, Ordering
from clipline.export import write_videos
from clipline.media.subtitles import read_subtitle_file

AWKWARD = [
    "if a<b and c>d",
    '<b>bold</b> {braces} {\\an8}<font color="red">red</font>',
    "C:\\new\\home \\N \\h",
    "R&amp;D &copy=1",
    "from 00:00:01,000 to 00:00:02,000",
    "  two lines\n42",
    "1984",
]
VTT = """WEBVTT a title

STYLE
::cue(.loud) { color: red }

NOTE about the file

opening
00:00.500 --> 00:01.000 align:start
<v Ann><c.loud>a &lt; b</c> <00:00:00.750><i>so</i>

NOTE
not for viewers

closing
00:01.000 --> 00:01.500
NOTE this
"""
ASS = """[Script Info]
ScriptType: v4.00+
PlayResX: 640

[V4+ Styles]
Format: Name, Fontname, Fontsize
Style: Sign,Arial,{size}

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Sign,,0,0,0,,not for viewers
Dialogue: 1,0:00:00.50,0:00:01.00,Sign,Ann,0,0,0,,{{\\pos(1,2)\\i1}}a<b{{\\i0}}, c>d\\Nsize {size}
"""


@pytest.fixture
def clips(pieces, tmp_path):
    """a.mp4 and b.mp4, two seconds each."""
    return [shutil.copy(piece, tmp_path / f"{name}.mp4") for name, piece in zip("ab", pieces, strict=False)]


def srt(*cues):
    def stamp(seconds):
        return f"00:00:{seconds:06.3f}".replace(".", ",")

    return "".join(f"{n}\n{stamp(start)} --> {stamp(end)}\n{text}\n\n" for n, (start, end, text) in enumerate(cues, 1))


def written(clips, overlap=0, duplicates=()):
    """The text of each subtitle file, by its ending."""
    spare = [duplicate.path for duplicate in duplicates]
    joins = [Join(a, b, 1, overlap) for a, b in pairwise(clips)]
    ordering = Ordering([*clips, *spare], [clips, *([path] for path in spare)], joins, duplicates=list(duplicates))
    (video,) = write_videos(ordering, clips[0].parent / "out").videos
    files = video.path.parent.glob(f"{video.path.stem}.*")
    return {file.name.removeprefix(video.path.stem): file.read_text("utf-8") for file in files if file != video.path}


def embedded(clip, name, *tracks):
    """A copy of the clip with these subtitle files inside it, each in the language that it is named after."""
    inputs, options = [], []
    for index, track in enumerate(tracks):
        inputs += ["-i", track]
        options += ["-map", index + 1, f"-metadata:s:s:{index}", f"language={track.stem}"]
    codec = "mov_text" if name.endswith(".mp4") else "copy"
    ffmpeg("-i", clip, *inputs, "-map", "0:v", *options, "-c:v", "copy", "-c:s", codec, clip.with_name(name))
    return clip.with_name(name)


def test_srt_stays_word_for_word(clips, tmp_path):
    (tmp_path / "b.srt").write_text(srt(*[(0.5, 1, text) for text in AWKWARD]), newline="\r\n")
    assert written(clips) == {".srt": srt(*[(2.5, 3, text) for text in AWKWARD])}


def test_vtt_keeps_its_form_and_its_asides_stay_out_of_the_captions(clips, tmp_path):
    (tmp_path / "b.fr.vtt").write_text(VTT)
    assert [caption.text for caption in read_subtitle_file(tmp_path / "b.fr.vtt")] == ["a < b so", "NOTE this"]
    files = written(clips)
    assert files[".fr.srt"] == srt((2.5, 3, "a < b <i>so</i>"), (3, 3.5, "NOTE this"))
    assert files[".fr.vtt"].split("\n\n") == [
        "WEBVTT",
        "STYLE\n::cue(.loud) { color: red }",
        "opening\n00:00:02.500 --> 00:00:03.000 align:start\n<v Ann><c.loud>a &lt; b</c> <00:00:02.750><i>so</i>",
        "closing\n00:00:03.000 --> 00:00:03.500\nNOTE this\n",
    ]


@pytest.mark.parametrize("inside", [False, True])
def test_ass_keeps_the_styles_of_each_clip(clips, tmp_path, inside):
    (tmp_path / "a.ass").write_text(ASS.format(size=20))
    (tmp_path / "b.ass").write_text(ASS.format(size=30))
    if inside:
        clips[1] = embedded(clips[1], "c.mkv", tmp_path / "b.ass")
    files = written(clips)
    assert files[".srt"] == srt((0.5, 1, "<i>a<b</i>, c>d\nsize 20"), (2.5, 3, "<i>a<b</i>, c>d\nsize 30"))
    for line in "PlayResX: 640", "Style: Sign,Arial,20,", "Style: Sign 2,Arial,30,":
        assert line in files[".ass"]
    assert files[".ass"].splitlines()[-2:] == [
        "Dialogue: 1,0:00:00.50,0:00:01.00,Sign,Ann,0,0,0,,{\\pos(1,2)\\i1}a<b{\\i0}, c>d\\Nsize 20",
        "Dialogue: 1,0:00:02.50,0:00:03.00,Sign 2,Ann,0,0,0,,{\\pos(1,2)\\i1}a<b{\\i0}, c>d\\Nsize 30",
    ]


def test_every_track_inside_a_clip_comes_out_word_for_word(clips, tmp_path):
    (tmp_path / "eng.srt").write_text(srt(*[(0.5, 1, text) for text in AWKWARD[:4]]))
    (tmp_path / "fra.vtt").write_text("WEBVTT\n\n00:00.500 --> 00:01.000 line:0\n<v Ann>oui\n")
    (tmp_path / "und.srt").write_text(srt((0.5, 1, "café <i>noir</i> 1 < 2")))
    first = embedded(clips[0], "c.mkv", tmp_path / "eng.srt", tmp_path / "fra.vtt")
    assert written([first, embedded(clips[1], "d.mp4", tmp_path / "und.srt")]) == {
        ".srt": srt(*[(0.5, 1, text) for text in AWKWARD[:4]], (2.5, 3, "café <i>noir</i> 1 < 2")),
        ".fra.srt": srt((0.5, 1, "oui")),
        ".fra.vtt": "WEBVTT\n\n00:00:00.500 --> 00:00:01.000 line:0\n<v Ann>oui\n",
    }


def test_no_caption_is_lost_and_none_is_doubled(clips, tmp_path):
    (tmp_path / "a.srt").write_text(srt((0, 0.2, "No."), (0.2, 0.4, "No."), (1.1, 1.3, "both"), (1.5, 1.9, "trimmed")))
    (tmp_path / "a.mp4.srt").write_text(srt((0, 0.2, "No."), (0.5, 0.6, "second file")))
    (tmp_path / "a.vtt").write_text("WEBVTT\n\n00:00.700 --> 00:00.800\nthird file\n")
    (tmp_path / "b.srt").write_text(srt((0.1, 0.3, "both")))
    cues = [(0, 0.2, "No."), (0.2, 0.4, "No."), (0.5, 0.6, "second file"), (0.7, 0.8, "third file")]
    assert written(clips, overlap=1) == {".srt": srt(*cues, (1.1, 1.3, "both"), (1.5, 1.9, "trimmed"))}


def test_the_subtitles_of_dropped_copies_go_along(clips, tmp_path):
    (tmp_path / "b.srt").write_text(srt((0.1, 0.4, "both")))
    (tmp_path / "copy.srt").write_text(srt((0.1, 0.4, "both"), (0.5, 0.9, "copy")))
    (tmp_path / "copy.de.srt").write_text(srt((0.1, 0.4, "Kopie")))
    (tmp_path / "und.srt").write_text(srt((0.2, 0.6, "excerpt")))
    copy = shutil.copy(clips[1], tmp_path / "copy.mp4")
    excerpt = embedded(clips[1], "excerpt.mkv", tmp_path / "und.srt")
    assert written(clips, duplicates=[Duplicate(excerpt, copy, 1), Duplicate(copy, clips[1])]) == {
        ".srt": srt((2.1, 2.4, "both"), (2.5, 2.9, "copy"), (3.2, 3.6, "excerpt")),
        ".de.srt": srt((2.1, 2.4, "Kopie")),
    }


def test_the_words_for_features_lose_only_markup(tmp_path):
    (tmp_path / "a.srt").write_text(srt(*[(0, 1, text) for text in AWKWARD[:2]]))
    words = [caption.text for caption in read_subtitle_file(tmp_path / "a.srt")]
    assert words == ["if a<b and c>d", "bold {braces} red"]
