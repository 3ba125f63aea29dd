"""The closing account of joined videos, in words."""

from collections.abc import Iterator

from clipline.export.videos import Written


def summary_of(written: Written) -> Iterator[str]:
    for video in written.videos:
        clips = "1 clip" if len(video.clips) == 1 else f"{len(video.clips):,} clips"
        yield f"Wrote {video.path} from {clips}; {'; '.join(video.notes) or 'copied without re-encoding'}"
    for kept in written.kept:
        yield f"Kept {kept.path}: {kept.reason}"
    if not written.videos:
        return
    if written.kept:
        yield "The new videos took the free numbers"
    totals = written.totals
    yield (
        f"Read {totals.read_seconds:,.2f} s: {totals.written_seconds:,.2f} s written, "
        f"{totals.trimmed_seconds:,.2f} s trimmed as overlaps, {totals.duplicate_seconds:,.2f} s left out as duplicates"
    )
    if totals.without_sound:
        yield f"No sound in {', '.join(map(str, totals.without_sound))}"
