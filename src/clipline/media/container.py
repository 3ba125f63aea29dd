"""Opening a file, and saying why when that fails."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from clipline.errors import ClipError
from clipline.files.text import check_not_pointer

# Containers that hold their own pictures. Playlists, which point at further files or URLs, are left out on purpose,
# and so are the demuxers that would present a photo or a text file as video.
DEMUXERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,gif,mxf,dv,nut,rm,ivf,obu,h264,hevc,m4v,yuv4mpegpipe,wtv,dhav"
)
MAX_FRAME_PIXELS = 16384 * 8192

INDEX_MISSING = (
    "its MP4 index is missing, as after a cut-off recording or download; copy it again or repair it with untrunc"
)


@dataclass
class Source:
    """What is being read: a file, or bytes in memory that stand for part of it."""

    path: Path
    content: bytes | None = field(default=None, repr=False)
    damage: str | None = None
    _indexed: bool = field(default=False, init=False, repr=False)

    def open(self, *, for_packets: bool = False) -> InputContainer:
        """`for_packets` is ten times as quick, but may leave the pictures' format unknown."""
        if self.content is None:
            check_file(self.path)
        # A Path, unlike a string, is never taken for a URL or for a pattern of numbered files.
        location = self.path if self.content is None else io.BytesIO(self.content)
        options = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
        try:
            # Opening decodes a few pictures to learn about them. An MP4's index tells enough to find its packets.
            if for_packets and self._indexed:
                return av.open(
                    location, "r", options={"skip_frame": "all"}, container_options=options | {"probesize": "32"}
                )
            container = av.open(location, "r", container_options=options)
        except av.FFmpegError as error:
            with self.path.open("rb") as file:
                is_mp4 = file.read(8)[4:] == b"ftyp"
            unknown = "not a video that can be read; check that it plays, or leave it out"
            raise ClipError(self.path, INDEX_MISSING if is_mp4 else unknown) from error
        self._indexed = container.format.name.startswith("mov")
        return container

    def main_picture(self, container: InputContainer) -> av.VideoStream:
        """The largest moving picture. Cover art and thumbnails do not count."""
        if not (moving := moving_pictures(container)):
            raise ClipError(self.path, "it holds no moving picture, only sound or cover art; leave it out")
        if not (readable := [stream for stream in moving if stream.codec_context]):
            raise ClipError(self.path, "its picture is in a codec that FFmpeg cannot decode; convert it to H.264")
        main = max(readable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
        width = main.codec_context.width
        height = main.codec_context.height
        if width * height > MAX_FRAME_PIXELS:
            raise ClipError(self.path, f"its {width}×{height} frames are past the 16K limit; scale it down")
        return main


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
