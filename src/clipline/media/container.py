"""Opening a file, and saying why when that fails."""

import io
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from clipline.errors import ClipError
from clipline.files.text import check_not_pointer
from clipline.media.companions import chunks_of, piece_of
from clipline.media.fragments import mended_starts
from clipline.media.leaps import mended_stamps
from clipline.media.spliced import Chunks, Extent, Patches, file_state, open_spliced

# Containers that hold their own pictures. Playlists, which point at further files or URLs, are left out on purpose,
# and so are the demuxers that would present a photo or a text file as video.
DEMUXERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,gif,mxf,dv,nut,rm,ivf,obu,h264,hevc,m4v,yuv4mpegpipe,wtv,dhav"
)
SOUND_DEMUXERS = "mp3,aac,ac3,eac3,flac,wav,w64,aiff,caf"
OPTIONS = {"format_whitelist": f"{DEMUXERS},{SOUND_DEMUXERS}", "protocol_whitelist": "file"}
MPEG_FORMATS = frozenset({"mpegts", "mpeg"})
MAX_FRAME_PIXELS = 16384 * 8192
SAMPLE_BYTES = 4096

ONLY_SOUND = "it holds no moving picture, only sound or cover art; leave it out"
INDEX_MISSING = (
    "its MP4 index is missing, as after a cut-off recording or download; copy it again or repair it with untrunc"
)


@dataclass
class Source:
    """What is being read: a file, or what stands for it. That is `content` in memory, or `chunks` of several files."""

    path: Path
    content: bytes | None = field(default=None, repr=False)
    damage: str | None = None
    chunks: Chunks = field(default=(), repr=False)
    patches: Patches | None = field(default=None, repr=False)  # that mend its clock; None until that is checked
    _indexed: bool = field(default=False, init=False, repr=False)

    def open(self, *, for_packets: bool = False) -> InputContainer:
        """`for_packets` is ten times as quick, but may leave the pictures' format unknown."""
        if self.content is None:
            check_file(self.path)
            if not self.chunks and (piece := piece_of(self.path)):
                self.chunks = chunks_of([piece])
                self.damage = self.damage or piece.fault
        try:
            container = self._open(quickly=for_packets and self._indexed)
            if self.patches is None:
                self.patches = self._mended_clock(container)
                if self.patches:
                    container.close()
                    container = self._open(quickly=False)
        except av.FFmpegError as error:
            raise ClipError(self.path, _why_unreadable(self.path)) from error
        self._indexed = container.format.name.startswith("mov")
        return container

    @property
    def is_plain(self) -> bool:
        """Whether it is read just as its file is stored. That is known once it has been opened."""
        return self.content is None and not self.chunks and not self.patches

    def open_bytes(self) -> BinaryIO:
        if self.content is not None:
            return io.BytesIO(self.content)
        return open_spliced(self._all_chunks(), self.patches or ())

    def _open(self, *, quickly: bool) -> InputContainer:
        # A Path, unlike a string, is never taken for a URL or for a pattern of numbered files.
        location = self.path if self.is_plain else self.open_bytes()
        # Opening decodes a few pictures to learn about them. An MP4's index tells enough to find its packets.
        if quickly:
            return av.open(
                location, "r", options={"skip_frame": "all"}, container_options=OPTIONS | {"probesize": "32"}
            )
        return av.open(location, "r", container_options=dict(OPTIONS))

    def _all_chunks(self) -> Chunks:
        return self.chunks or (Extent.whole(self.path),)

    def _mended_clock(self, container: InputContainer) -> Patches:
        if self.content is not None:
            return ()
        if container.format.name.startswith("mov") and not self.chunks:
            return _mended_starts(self.path, file_state(self.path))
        # Several pictures may be several programmes, each with a clock of its own.
        if container.format.name not in MPEG_FORMATS or len(container.streams.video) != 1:
            return ()
        chunks = self._all_chunks()
        return _mended_stamps(chunks, tuple(file_state(chunk.path) for chunk in chunks if isinstance(chunk, Extent)))

    def main_stream(self, container: InputContainer) -> av.VideoStream | av.AudioStream:
        """The one that sets the clip's time: its main picture, or its first sound if it has nothing else."""
        sounds = sound_tracks(container)
        return sounds[0] if sounds and not moving_pictures(container) else self.main_picture(container)

    def main_picture(self, container: InputContainer) -> av.VideoStream:
        """The largest moving picture. Cover art and thumbnails do not count."""
        if not (moving := moving_pictures(container)):
            raise ClipError(self.path, ONLY_SOUND)
        if not (readable := [stream for stream in moving if stream.codec_context]):
            raise ClipError(self.path, "its picture is in a codec that FFmpeg cannot decode; convert it to H.264")
        main = max(readable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
        width = main.codec_context.width
        height = main.codec_context.height
        if width * height > MAX_FRAME_PIXELS:
            raise ClipError(self.path, f"its {width}×{height} frames are past the 16K limit; scale it down")
        return main


@lru_cache(maxsize=256)
def _mended_stamps(chunks: Chunks, _states: object) -> Patches:
    return mended_stamps(open_spliced(chunks))


@lru_cache(maxsize=256)
def _mended_starts(path: Path, _state: object) -> Patches:
    return mended_starts(path)


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(SAMPLE_BYTES)
    if head[4:8] == b"ftyp":
        return INDEX_MISSING
    # HLS encrypts a whole segment in blocks of 16 bytes, which leaves no byte much more common than another.
    if len(head) == SAMPLE_BYTES and path.stat().st_size % 16 == 0 and max(Counter(head).values()) < SAMPLE_BYTES / 100:
        return "not a video that can be read: it looks encrypted; decrypt it with its key, or leave it out"
    return "not a video that can be read; check that it plays, or leave it out"


def moving_pictures(container: InputContainer) -> list[av.VideoStream]:
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def sound_tracks(container: InputContainer) -> list[av.AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context and stream.codec_context.sample_rate]


def check_file(path: Path) -> None:
    try:
        if not path.exists():
            raise ClipError(path, "no such file or folder; check the path")
        if not path.is_file() and not path.is_dir():  # opening a pipe would wait for ever
            raise ClipError(path, "not a regular file; give a video file")
        with path.open("rb") as file:
            if not file.read(1):
                raise ClipError(path, "the file is empty; copy it again or leave it out")
        check_not_pointer(path)
    except OSError as error:
        raise ClipError(path, f"cannot be read ({error.strerror}); check its permissions and its disk") from error
