from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import clipline
from clipline.cli import options
from clipline.cli.terminal import finish, say
from clipline.errors import Failure, SettingError
from clipline.extras import require_timeline
from clipline.files.outputs import Inputs, check_outputs

if TYPE_CHECKING:
    from clipline import Ordering

Join = Annotated[Path | None, Option(metavar="DIR", description="Write one video for each recording.")]
Report = Annotated[Path | None, Option(metavar="F.html", description="Write a page on which to check every join.")]
Timeline = Annotated[Path | None, Option(metavar="F.otio", description="Write a timeline for video editors.")]
Links = Annotated[Path | None, Option(metavar="DIR", description="Make numbered links that sort in order.")]
Copies = Annotated[Path | None, Option(metavar="DIR", description="Make numbered copies that sort in order.")]

KeepGaps = Annotated[bool, Option("--keep-gaps", description="In joined videos, hold known gaps open.")]


@dataclass(frozen=True)
class Exports:
    join: Path | None
    report: Path | None
    timeline: Path | None
    links: Path | None
    copies: Path | None
    subtitle_encoding: str | None
    overwrite: bool
    keep_gaps: bool = False

    def check(self, inputs: Inputs) -> None:
        """Refuses what it can before any clip is read."""
        if self.keep_gaps and not self.join:
            raise SettingError("--keep-gaps is about joined videos; give --join too")
        if self.timeline:
            require_timeline()
        files = [file for file in (self.report, self.timeline) if file]
        folders = [folder for folder in (self.join, self.links, self.copies) if folder]
        for folder in folders:
            if folder.exists() and not folder.is_dir():
                raise SettingError(f"{folder} is a file; give a folder")
        for file in files:
            if file.is_dir():
                raise SettingError(f"{file} is a folder; give a file's name")
        check_outputs(files, inputs, overwrite=self.overwrite)
        # Videos may share a folder with numbered files, but links and copies have the same names.
        for sharing in [self.join], [self.links, self.copies]:
            check_outputs([*files, *filter(None, sharing)], Inputs(), overwrite=True)
        for file in files:
            self._check_not_among_outputs(file)
        if self.join:
            from clipline.export.folder import VideoFolder

            VideoFolder(self.join, inputs, count=1, overwrite=self.overwrite)

    def _check_not_among_outputs(self, file: Path) -> None:
        from clipline.export.folder import is_recording
        from clipline.files import manifest
        from clipline.media.own_outputs import NUMBERED

        folders = []
        if is_recording(file) or file.name == manifest.NAME:
            folders = [self.join]
        elif NUMBERED.fullmatch(file.name):
            folders = [self.links, self.copies]
        check_outputs([file, *(folder / file.name for folder in folders if folder)], Inputs(), overwrite=True)

    def write(self, ordering: Ordering) -> list[Failure]:
        from clipline.export.summary import summary_of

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
            ordering,
            self.join,
            subtitle_encoding=self.subtitle_encoding,
            keep_gaps=self.keep_gaps,
            overwrite=self.overwrite,
        )
        for line in summary_of(written):
            say(line)
        return written.failed


def export(
    order: Annotated[Path, Argument(metavar="ORDER.json", description="What `clipline order --json` printed.")],
    join: Join = None,
    keep_gaps: KeepGaps = False,
    report: Report = None,
    timeline: Timeline = None,
    links: Links = None,
    copies: Copies = None,
    subtitle_encoding: options.SubtitleEncoding = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Export a saved order. Edit its "groups" first to change the recordings."""
    from clipline.export.cuts import inputs_of

    if not (join or report or timeline or links or copies):
        raise SettingError("nothing to write; give --join, --report, --timeline, --links or --copies")
    exports = Exports(join, report, timeline, links, copies, subtitle_encoding, overwrite, keep_gaps)
    ordering = clipline.load_ordering(order)
    exports.check(inputs_of(ordering))
    finish(exports.write(ordering))
