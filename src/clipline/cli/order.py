import os
import sys

import clipline
from clipline.cli import options
from clipline.cli.terminal import finish, print_json, print_table, say


def order(
    paths: options.Clips,
    json: options.Json = False,
    model: options.ModelName = "default",
    precision: options.Precision = "int8",
    weights: options.Weights = None,
) -> None:
    """Put clips in order from their pictures, motion and sound.

    Prints a table on a terminal, and one path a line when piped. Names, dates and tags play no part.
    """
    loaded = clipline.load_model(model, weights=options.weight_files(weights))
    ordering = clipline.order(paths, model=loaded, precision=precision, on_error="skip")
    doubtful = [join for join in ordering.joins if join.doubt]
    if json:
        print_json(ordering)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.writelines(os.fsencode(path) + b"\n" for path in ordering.paths)
    elif ordering.paths:
        rows = [(1, ordering.paths[0], "", "")]
        for place, join in enumerate(ordering.joins, start=2):
            notes = [f"repeats {join.overlap_seconds:.2f} s"] * bool(join.overlap_seconds)
            notes += [f"check: {join.doubt}"] * bool(join.doubt)
            rows.append((place, join.after, f"{min(99, int(100 * join.confidence))}%", "; ".join(notes)))
        print_table(["#", "Clip", "Follows on", ""], rows, align="rlrl")
    if doubtful and not json and not sys.stdout.isatty():
        say(f"{len(doubtful)} of {len(ordering.joins)} joins are worth checking; --json says which")
    finish(ordering.failed)
