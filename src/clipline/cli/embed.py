from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import clipline
from clipline.cli import options
from clipline.cli.terminal import finish, print_json, print_table, say
from clipline.errors import SettingError
from clipline.files.outputs import Inputs, check_outputs

Model = Annotated[
    str | None, Option("--model", metavar="MODEL", description="Use the clip representation that this model learned.")
]


def embed(
    paths: options.Clips,
    out: Annotated[Path, Option(metavar="F.npz", description="The file to write. numpy.load opens it.")],
    model: Model = None,
    modalities: Annotated[str | None, Option(metavar="APIRS", description="Without --model: I if not given.")] = None,
    backbone: options.Backbones = None,
    weights: options.Weights = None,
    precision: options.Precision = "int8",
    device: options.Device = "auto",
    subtitle_encoding: options.SubtitleEncoding = None,
    ray: options.Ray = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write one vector for each clip."""
    from clipline.media.companions import with_companions
    from clipline.media.discover import find_clips

    clips = find_clips(paths)
    inputs = Inputs(with_companions(clips), options.weight_files(weights).values())
    if model:
        inputs = inputs.plus([clipline.load_model(model).folder])
    check_outputs([out], inputs, overwrite=overwrite)
    found = clipline.embeddings.embed_clips(
        clips,
        model=model,
        modalities=modalities,
        backbones=options.pairs("--backbone", backbone),
        weights=options.weight_files(weights),
        precision=precision,
        device=device,
        subtitle_encoding=subtitle_encoding,
        ray=ray,
        on_error="skip",
    )
    found.save(out, overwrite=overwrite)
    say(f"Wrote {out}: {len(found.paths):,} × {found.vectors.shape[1]:,} values from {found.origin}")
    finish(found.failed)


def search(
    among: Annotated[Path, Option("--in", metavar="F.npz", description="What `clipline embed` wrote.")],
    query: Annotated[Path | None, Argument(metavar="[QUERY]", readable=False, description="A clip.")] = None,
    text: Annotated[str | None, Option(metavar="WORDS", description="What to look for, in English.")] = None,
    top: options.Top = 10,
    json: options.Json = False,
    model: Model = None,
    weights: options.Weights = None,
) -> None:
    """Find the clips that are most like a clip, or that show what some words say."""
    hits: Sequence[clipline.embeddings.Hit]
    if query is not None and text is None:
        hits = clipline.embeddings.search(query, among, top=top, model=model, weights=options.weight_files(weights))
        header = ["Clip", "Cosine"]
        rows = [[hit.path, f"{hit.similarity:.3f}"] for hit in hits]
    elif query is None and text is not None:
        hits = clipline.embeddings.search_text(text, among, top=top)
        header = ["Clip", "Cosine", "From", "To"]
        rows = [[hit.path, f"{hit.similarity:.3f}", _time(hit.start_seconds), _time(hit.end_seconds)] for hit in hits]
    else:
        raise SettingError('search needs one thing to look for; give either a clip or --text "WORDS"')
    if json:
        print_json({"hits": hits})
    else:
        print_table(header, rows)


def _time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"
