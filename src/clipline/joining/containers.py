"""Which kind of file a joined video is, and what is written into its head."""

from collections.abc import Sequence
from pathlib import Path

import av
from av.container import OutputContainer

from clipline.joining.chapters import chapters_of
from clipline.joining.encoding import CLOCK
from clipline.joining.part import Part

MP4_CODECS = frozenset("h264 hevc av1 vp9 mpeg4 aac mp3 ac3 eac3 opus".split())
NOT_IN_MOV = frozenset("av1 vp8 vp9 opus flac truehd".split())
WAV_CODECS = frozenset("pcm_u8 pcm_s16le pcm_s24le pcm_alaw pcm_mulaw".split())
SOUND_SUFFIXES = {"aac": ".m4a", "ac3": ".m4a", "eac3": ".m4a", "mp3": ".mp3", "opus": ".opus"}
MUXERS = {".mkv": "matroska", ".mka": "matroska", ".m4a": "mp4"}
MUXERS |= {f".{name}": name for name in ("wav", "flac", "mp3", "opus")}
# FFmpeg writes these into MP4 and Matroska only.
MP4_DISPLAY = frozenset({"dovi_conf", "spherical", "stereo_3d"})
MAX_MP4_TICKS = 2**31 - 1  # for which one frame can be shown
INDEX_HEAD_BYTES, INDEX_BYTES_PER_PACKET = 100_000, 40
MAX_ROOM_SHARE = 0.005


def suffix_for(parts: Sequence[Part]) -> str:
    if not parts[0].has_picture:
        return _sound_suffix(parts)
    if any(part.held_seconds + 1 > MAX_MP4_TICKS * min(float(part.time_base), float(CLOCK)) for part in parts):
        return ".mkv"
    if all(part.description.is_quicktime for part in parts) and not _codecs(parts) & NOT_IN_MOV:
        return ".mov"
    return ".mp4" if _codecs(parts) <= MP4_CODECS else ".mkv"


def index_room(parts: Sequence[Part]) -> int | None:
    """The bytes to keep free for the index of a large video, which then need not be moved to make way for it."""
    if not all(part.stated_packets for part in parts):
        return None
    room = INDEX_HEAD_BYTES + INDEX_BYTES_PER_PACKET * sum(part.stated_packets or 0 for part in parts)
    return room if room < MAX_ROOM_SHARE * sum(part.source.path.stat().st_size for part in parts) else None


def open_output(parts: Sequence[Part], path: Path, suffix: str, room_bytes: int | None) -> OutputContainer:
    """With the first part's tags, and the chapters."""
    tags = parts[0].description.tags
    muxer = _muxer(parts, suffix)
    options = {"strict": "unofficial"}  # or Dolby Vision and spherical boxes are left out
    if muxer == "wav":
        options["rf64"] = "auto"  # for more than 4 GB
    if muxer in ("mp4", "mov"):
        # The index goes first, so that the video plays while it loads. Phones name their tags like domains.
        flags = ["+use_metadata_tags"] if any("." in key for key in tags) else []
        options |= {"moov_size": str(room_bytes)} if room_bytes else {}
        options["movflags"] = "".join(flags if room_bytes else [*flags, "+faststart"]) or "0"
    output = av.open(path, "w", format=muxer, container_options=options)
    output.metadata.update(tags)
    output.set_chapters(chapters_of(parts))
    return output


def _sound_suffix(parts: Sequence[Part]) -> str:
    """That of the clips' own codec. Mixed ones give FLAC if any is lossless, and otherwise AAC."""
    tracks = [track for part in parts for track in part.tracks.values()]
    codecs = {track.codec for track in tracks}
    if any(len(part.tracks) > 1 for part in parts):
        return ".mka"
    if all(codec in WAV_CODECS for codec in codecs) or any(track.is_deep for track in tracks):
        return ".wav"
    if any(track.is_lossless for track in tracks):
        return ".flac"
    return SOUND_SUFFIXES.get(codecs.pop(), ".mka") if len(codecs) == 1 else ".m4a"


def _muxer(parts: Sequence[Part], suffix: str) -> str:
    if suffix in MUXERS:
        return MUXERS[suffix]
    needs_mp4_boxes = parts[0].description.display & MP4_DISPLAY and _codecs(parts) <= MP4_CODECS
    return "mp4" if suffix == ".mp4" or needs_mp4_boxes else "mov"


def _codecs(parts: Sequence[Part]) -> set[str]:
    return {part.codec for part in parts} | {track.codec for part in parts for track in part.tracks.values()}
