from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import clipline
from clipline.cli import options
from clipline.cli.terminal import finish, say
from clipline.errors import Failure, SettingError
from clipline.files.outputs import check_free

if TYPE_CHECKING:
    from clipline import Ordering

Join = Annotated[Path | None, Option(metavar="DIR", description="Write one video for each recording.")]
Report = Annotated[Path | None, Option(metavar="F.html", description="Write a page on which to check every join.")]
Timeline = Annotated[Path | None, Option(metavar="F.otio", description="Write a timeline for video editors.")]
Links = Annotated[Path | None, Option(metavar="DIR", description="Make numbered links that sort in order.")]
Copies = Annotated[Path | None, Option(metavar="DIR", description="Make numbered copies that sort in order.")]


@dataclass(frozen=True)
class Exports:
    join: Path | None
    report: Path | None
    timeline: Path | None
    links: Path | None
    copies: Path | None
    subtitle_encoding: str | None
    overwrite: bool

    def __post_init__(self) -> None:
        """Refuses what it can before any clip is read."""
        for folder in filter(None, (self.join, self.links, self.copies)):
            if folder.exists() and not folder.is_dir():
                raise SettingError(f"{folder} is a file; give a folder")
        for file in filter(None, (self.report, self.timeline)):
            if file.is_dir():
                raise SettingError(f"{file} is a folder; give a file's name")
            check_free(file, self.overwrite)

    def write(self, ordering: "Ordering") -> list[Failure]:
        if not ordering.paths:
            return []
        if self.report:
            clipline.export.write_report(ordering, self.report, overwrite=self.overwrite)
            say(f"Wrote {self.report}")
        if self.timeline:
            clipline.export.write_timeline(ordering, self.timeline, overwrite=self.overwrite)
            say(f"Wrote {self.timeline}")
        for folder, copy in (self.links, False), (self.copies, True):
            if folder:
                files = clipline.export.write_numbered(ordering, folder, copy=copy, overwrite=self.overwrite)
                say(f"Wrote {len(files):,} numbered {'copies' if copy else 'links'} to {folder}")
        if not self.join:
            return []
        written = clipline.export.write_videos(
            ordering, self.join, subtitle_encoding=self.subtitle_encoding, overwrite=self.overwrite
        )
        for video in written.videos:
            clips = f"{len(video.clips):,} clip{'s' * (len(video.clips) > 1)}"
            say(f"Wrote {video.path} from {clips}; {'; '.join(video.notes) or 'copied without re-encoding'}")
        return written.failed


def export(
    order: Annotated[Path, Argument(metavar="ORDER.json", description="What `clipline order --json` printed.")],
    join: Join = None,
    report: Report = None,
    timeline: Timeline = None,
    links: Links = None,
    copies: Copies = None,
    subtitle_encoding: options.SubtitleEncoding = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Export a saved order. Edit its "groups" first to change the recordings."""
    if not (join or report or timeline or links or copies):
        raise SettingError("nothing to write; give --join, --report, --timeline, --links or --copies")
    exports = Exports(join, report, timeline, links, copies, subtitle_encoding, overwrite)
    finish(exports.write(clipline.load_ordering(order)))
