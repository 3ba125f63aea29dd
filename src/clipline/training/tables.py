"""Running the grids of the paper's Tables 3 to 8 on any scene list."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.datasets.info import chance
from clipline.datasets.reading import read_scenes
from clipline.datasets.scene_list import SceneList
from clipline.errors import CliplineError, Failure, check_choice
from clipline.features.backbone import MODALITIES
from clipline.features.devices import Device, choose_device
from clipline.files.digests import digest
from clipline.media.discover import Paths
from clipline.runtime import Precision, Weights
from clipline.training.examples import Example, Prepared, holds_features
from clipline.training.paper_tables import TABLES, Experiment, Variant
from clipline.training.recipe import PRESETS, Recipe
from clipline.training.run import data_digest, prepare_for, with_validation
from clipline.training.scoring import fit_weights, run_terms
from clipline.training.trainer import Trainer
from clipline.work import track

VERSION = 2  # of the stored results; it must change whenever training does


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    accuracy: float | None  # None where the list has no such scenes, or its feature files lack a modality
    chance: float | None
    scenes: int
    paper: float


@dataclass(frozen=True)
class Table:
    number: int
    title: str
    cells: list[Cell]


@dataclass(frozen=True)
class Tables:
    tables: list[Table]
    backbones: dict[str, str]
    recipe: Recipe
    failed: list[Failure]


def run_tables(
    scenes: Paths | SceneList,
    *,
    numbers: Sequence[int] = tuple(TABLES),
    recipe: Recipe = PRESETS["paper"],
    weights: Weights | None = None,
    precision: Precision = "int8",
    device: Device = "auto",
) -> Tables:
    """Train and score one model for each setting in these tables. Results are stored, so a killed run goes on."""
    for number in numbers:
        check_choice("table", number, TABLES)
    listing, where = read_scenes(scenes), choose_device(device)
    variants = list(dict.fromkeys(experiment.variant for number in numbers for experiment in TABLES[number][1]))
    chosen = with_validation(listing) + [scene for scene in listing.scenes if scene.split == "test"]
    needed = "".join(letter for letter in MODALITIES if any(letter in variant.modalities for variant in variants))
    backbones = {modality: name for modality, name in recipe.backbones.items() if modality.upper() in needed}
    recipe = replace(recipe, modalities=None if holds_features(chosen) else needed, backbones=backbones, cues=())
    prepared = prepare_for(recipe, chosen, weights, precision, where)
    held_out = [example for example in prepared.examples if example.scene.split != "train"]
    if not held_out:
        raise CliplineError(f"{listing.name}: no validation or test scenes to score; build it from more videos")

    store, data, right = Store(), data_digest(prepared.examples), {}
    for variant in track(variants, "Training each variant", len(variants)):
        if set(variant.modalities) <= prepared.streams.keys():
            varied = replace(recipe, **asdict(variant), backbones={})
            if not (entry := store.get(key := digest(data, varied, where, "tables", VERSION))):
                store.put(key, entry := Entry({"right": _train_and_mark(varied, prepared, held_out, where)}))
            right[variant] = entry.arrays["right"]
    tables = [Table(n, TABLES[n][0], [_cell(cell, held_out, right) for cell in TABLES[n][1]]) for n in numbers]
    return Tables(tables, {modality: s.backbone for modality, s in prepared.streams.items()}, recipe, prepared.failed)


def _train_and_mark(recipe: Recipe, prepared: Prepared, held_out: list[Example], device: str) -> np.ndarray:
    architecture = recipe.architecture({m: s for m, s in prepared.streams.items() if m in (recipe.modalities or "")})
    trainer = Trainer(architecture, recipe, prepared.split("train"), device)
    for step in track(range(recipe.steps), f"{recipe.modalities}, {recipe.encoding}", recipe.steps):
        if not np.isfinite(trainer.step(step)["precedence"]):
            raise CliplineError(
                f"the loss of {recipe.encoding} on {recipe.modalities} turned NaN; lower --learning-rate"
            )
    settings = fit_weights(architecture, [])  # with one term, its weight cannot change an order
    return np.array([scene.mark(settings).exact for scene in run_terms(trainer.network, architecture, held_out)])


def _cell(experiment: Experiment, held_out: list[Example], right: dict[Variant, np.ndarray]) -> Cell:
    chosen = [
        i for i, e in enumerate(held_out) if e.scene.split == experiment.split and experiment.size in (None, len(e))
    ]
    accuracy = odds = None
    if chosen and experiment.variant in right:
        accuracy = round(100 * float(right[experiment.variant][chosen].mean()), 2)
        odds = round(chance(len(held_out[index]) for index in chosen), 2)
    return Cell(experiment.row, experiment.column, accuracy, odds, len(chosen), experiment.paper)
