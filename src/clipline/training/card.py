"""What a model's folder tells people about it: a card, and a plot of its training."""

import io
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields

from matplotlib.figure import Figure

from clipline.datasets.scene_list import SceneList
from clipline.errors import SettingError
from clipline.features.registry import get_backbone
from clipline.ordering.model import Settings
from clipline.training.evaluation import Evaluation
from clipline.training.examples import Example
from clipline.training.recipe import Recipe
from clipline.training.saving import CURVES_FILE, Point

MAX_SOURCES_LISTED = 250


def card(
    settings: Settings,
    recipe: Recipe,
    listing: SceneList,
    examples: Sequence[Example],
    validation: Evaluation | None,
    init: str | None,
) -> str:
    architecture = settings.architecture
    command = ["clipline", "train", *(file.name for file in listing.files), "--out", "MODEL", *_options(recipe)]
    lines = [
        "# A clipline ordering model",
        "",
        "Use it with `clipline order FOLDER --model MODEL`. It was made by:",
        "",
    ]
    lines += ["    " + _one_line(shlex.join(command + (["--init", init] if init else []))), ""]
    if architecture.streams:
        lines += [
            f"The precedence term is a clip encoder ({architecture.encoding}, sizes divided by {architecture.shrink})",
            f"on {architecture.segments} segments ({architecture.sampling}), "
            f"with weight {settings.precedence_weight:g}.",
        ]
    if architecture.cues:
        lines += [
            f"The seam term weighs the cues {', '.join(architecture.cues)}, with weight {settings.seam_weight:g}."
        ]
    else:
        lines += ["There is no seam term."]
    if streams := [(m, s.backbone, s.channels, _licence(s.backbone)) for m, s in architecture.streams.items()]:
        lines += _table("Backbones", ("Modality", "Backbone", "Channels", "Licence"), streams)
    if validation:
        rows = {"all": validation} | {f"{term} alone": scores for term, scores in validation.by_term.items()}
        rows |= {f"{kind} scenes": scores for kind, scores in validation.by_kind.items()}
        scored = [(name, s.scenes, f"{s.accuracy:.1f}", f"{s.chance:.1f}") for name, s in rows.items()]
        lines += _table("Validation", ("", "Scenes", "Wholly right, %", "Chance, %"), scored)
        lines += [
            "",
            "These videos were left out of training. Only the weights of the terms, and the scale of the links' "
            "odds, were fitted on them.",
        ]
    lines += ["", f"![Training curves]({CURVES_FILE})"]
    sources = sorted(Counter((example.scene.source, example.scene.split) for example in examples).items())
    lines += _table(
        "Data", ("Source", "Split", "Scenes"), [(*key, count) for key, count in sources[:MAX_SOURCES_LISTED]]
    )
    if len(sources) > MAX_SOURCES_LISTED:
        lines += ["", f"And {len(sources) - MAX_SOURCES_LISTED:,} more sources."]
    return "\n".join(lines) + "\n"


def plot(points: Sequence[Point], chance: float | None) -> bytes:
    steps, terms = [point.step for point in points], list(points[-1].losses)
    count = len(terms) + (chance is not None)
    figure = Figure(figsize=(3.6 * count, 2.8), layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    for panel, term in zip(panels, terms, strict=False):
        panel.plot(steps, [point.losses[term] for point in points], marker=".")
        panel.set(title=f"Training loss: {term}", xlabel="step")
    if chance is not None:
        panels[-1].plot(steps, [point.accuracy for point in points], marker=".", color="tab:green", label="model")
        panels[-1].axhline(chance, color="grey", linestyle="--", label="chance")
        panels[-1].set(title="Validation: wholly right, %", xlabel="step", ylim=(0, 102))
        panels[-1].legend(loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90, metadata={"Software": None})
    return picture.getvalue()


def _options(recipe: Recipe) -> list[str]:
    """The command's options for whatever differs from the default preset."""
    options = []
    for name in (field.name for field in fields(recipe)):
        flag, value = f"--{name.replace('_', '-')}", getattr(recipe, name)
        if value == getattr(Recipe(), name):
            continue
        if name == "backbones":
            options += [f"--backbone={modality}={backbone}" for modality, backbone in value.items()]
        elif name == "negatives":
            options += ["--no-negatives"]
        else:
            options += [flag, (",".join(value) or "none") if name == "cues" else str(value)]
    return options


def _licence(backbone: str) -> str:
    try:
        return get_backbone(backbone).licence
    except SettingError:
        return "not stated"


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [header, ["---"] * len(header), *([_plain(cell) for cell in row] for row in rows)]
    return ["", f"## {title}", "", *(f"| {' | '.join(row)} |" for row in cells)]


def _plain(cell: object) -> str:
    return "".join(f"\\{letter}" if letter in "\\|<>[]*`&" else letter for letter in _one_line(str(cell)))


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
