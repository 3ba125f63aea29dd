import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import clipline
from clipline.cli import export, options
from clipline.cli.terminal import finish, print_json, print_table, say
from clipline.files.outputs import Inputs

if TYPE_CHECKING:
    from clipline import Ordering

Pairs = list[tuple[Path, Path]] | None


def order(
    paths: options.Clips,
    json: options.Json = False,
    join: export.Join = None,
    keep_gaps: export.KeepGaps = False,
    report: export.Report = None,
    timeline: export.Timeline = None,
    links: export.Links = None,
    copies: export.Copies = None,
    one_sequence: Annotated[bool, Option("--one-sequence", description="All clips belong to one recording.")] = False,
    strict: Annotated[
        bool, Option("--strict", description="Join only where the footage or a trusted clock shows what follows.")
    ] = False,
    content_only: Annotated[
        bool, Option("--content-only", description="Use no clock of any kind, and no lengths of pieces.")
    ] = False,
    excerpts: Annotated[
        bool, Option("--excerpts", description="Search all of every clip for others that lie inside it.")
    ] = False,
    first: Annotated[list[Path] | None, Option(metavar="CLIP", description="This clip starts its recording.")] = None,
    alone: Annotated[list[Path] | None, Option(metavar="CLIP", description="This clip belongs to no other.")] = None,
    force: Annotated[Pairs, Option(metavar="A B", description="B comes directly after A.")] = None,
    forbid: Annotated[Pairs, Option(metavar="A B", description="B does not come directly after A.")] = None,
    apart: Annotated[Pairs, Option(metavar="A B", description="A and B are from different recordings.")] = None,
    model: options.ModelName = "default",
    precision: options.Precision = "int8",
    weights: options.Weights = None,
    subtitle_encoding: options.SubtitleEncoding = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Split clips into recordings and put each in order, by their pictures, their sound and their clocks.

    Prints a table on a terminal, and one path a line when piped. Names and file dates play no part.
    """
    from clipline.media.companions import with_companions
    from clipline.media.discover import find_clips

    exports = export.Exports(join, report, timeline, links, copies, subtitle_encoding, overwrite, keep_gaps)
    loaded = clipline.load_model(model, weights=options.weight_files(weights))
    clips = find_clips(paths, or_sound=True)
    exports.check(Inputs(with_companions(clips), [loaded.folder, *loaded.weights.values()]))
    ordering = clipline.order(
        clips,
        model=loaded,
        one_sequence=one_sequence,
        strict=strict,
        content_only=content_only,
        excerpts=excerpts,
        precision=precision,
        on_error="skip",
        **options.chosen(first=first, alone=alone, force=force, forbid=forbid, apart=apart),
    )
    if json:
        print_json(ordering)
    elif sys.stdout.isatty():
        _print_tables(ordering)
    else:
        _print_paths(ordering)
    finish(ordering.failed + exports.write(ordering))


def _print_paths(ordering: Ordering) -> None:
    sys.stdout.buffer.writelines(os.fsencode(path) + b"\n" for path in ordering.paths)
    sys.stdout.flush()
    counts = {
        "recordings": len(ordering.recordings) if len(ordering.recordings) > 1 else 0,
        "duplicates": len(ordering.duplicates),
        "joins worth checking": sum(bool(join.doubt) for join in ordering.joins),
    }
    if told := [f"{what}: {count:,}" for what, count in counts.items() if count]:
        say(f"{', '.join(told).capitalize()}; --json or --report says which")


def _print_tables(ordering: Ordering) -> None:
    joins = {join.after: join for join in ordering.joins}
    lone = []
    for number, recording in enumerate(ordering.recordings, start=1):
        if len(recording) == 1:
            lone.append((number, recording[0]))
            continue
        rows = [(1, recording[0], "", "")]
        for place, join in enumerate(map(joins.__getitem__, recording[1:]), start=2):
            notes = [f"check: {join.doubt}"] if join.doubt else [join.reason, *join.notes]
            rows.append((place, join.after, f"{min(99, int(100 * join.confidence))}%", "; ".join(notes)))
        title = f"Recording {number}" if len(ordering.groups) > 1 else ""
        print_table(["#", "Clip", "Follows on", ""], rows, align="rlrl", title=title)
    if lone:
        print_table(["Recording", "Clip"], lone, align="rl", title="Lone clips")
    if ordering.duplicates:
        copies = [
            (copy.path, copy.original, "" if copy.offset_seconds is None else f"from {copy.offset_seconds:.2f} s")
            for copy in ordering.duplicates
        ]
        print_table(["Clip", "Repeats", ""], copies, align="lll", title="Duplicates")
