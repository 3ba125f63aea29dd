"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from clipline.errors import SettingError

# Without `readable=False` the parser would refuse a whole call for one file that cannot be read.
Clips = Annotated[
    list[Path], Argument(metavar="PATH...", readable=False, description="Video files, or folders of them.")
]
Lists = Annotated[
    list[Path], Argument(metavar="SCENES...", readable=False, description="Scene lists: clipline's or the paper's.")
]

Json = Annotated[bool, Option("--json", description="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", description="Replace an output that exists.")]
ModelName = Annotated[
    str, Option("--model", metavar="MODEL", description="A folder that `clipline train` wrote, or default.")
]
Precision = Annotated[
    Literal["int8", "fp32"], Option(description="Of the backbones. int8 is about three times as fast.")
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"], Option(description="Where networks run. auto takes CUDA if it is there.")
]
Backbones = Annotated[
    list[str] | None,
    Option(
        "--backbone", metavar="LETTER=NAME", description="Another backbone for a modality; see `clipline backbones`."
    ),
]
Weights = Annotated[
    list[str] | None, Option(metavar="NAME=FILE", description="The file of a backbone that does not download.")
]

SubtitleEncoding = Annotated[
    str | None, Option(metavar="NAME", description="Of subtitle files, such as cp1252. It is detected if not given.")
]

Ray = Annotated[
    str | None, Option(metavar="ADDRESS", description="Run on this Ray cluster, such as auto or 10.0.0.5:6379.")
]
Top = Annotated[int, Option(metavar="N", min=1, description="How many to show.")]

Videos = Annotated[Path | None, Option(metavar="DIR", description="For the paper's lists: the LSMDC folder.")]
Subtitles = Annotated[
    Path | None,
    Option(
        metavar="PATH", description="For the paper's lists: the authors' subtitle file, or a folder of FILM.srt files."
    ),
]
MaxClips = Annotated[int, Option(metavar="N", description="Leave out scenes of more clips than this.")]
SkipMissing = Annotated[bool, Option("--skip-missing", description="Leave out scenes whose files are missing.")]

Frames = Annotated[
    int | None, Option(metavar="N", description="How many of a segment's 16 frames the image networks see.")
]
Shrink = Annotated[
    int | None, Option(metavar="N", description="Divide every size of the encoder by this. 1 is the paper's.")
]
Steps = Annotated[int | None, Option(metavar="N", description="Training steps.")]
Batch = Annotated[int | None, Option(metavar="N", description="Scenes in a step.")]
Optimiser = Annotated[Literal["adamw", "sgd"] | None, Option(description="AdamW with one cycle, or the paper's SGD.")]
LearningRate = Annotated[float | None, Option(metavar="X", description="The rate, or for AdamW its peak.")]
WeightDecay = Annotated[float | None, Option(metavar="X", description="Of the encoder.")]
Seed = Annotated[int | None, Option(metavar="N", description="Of all random draws.")]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    for text in given or []:
        if not all(text.partition("=")):
            form = "LETTER=NAME, such as P=places365" if option == "--backbone" else "NAME=FILE"
            raise SettingError(f"{option} takes {form}, got {text!r}")
    return dict(text.split("=", 1) for text in given or [])


def weight_files(given: list[str] | None) -> dict[str, Path]:
    # A shell leaves a ~ after the = alone.
    return {name: Path(file).expanduser().absolute() for name, file in pairs("--weights", given).items()}


def chosen(**options: Any) -> dict[str, Any]:
    """The options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}
