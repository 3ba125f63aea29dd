"""Running the grids of the paper's Tables 3 to 8 on any scene list."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.datasets.info import chance
from clipline.datasets.reading import read_scenes
from clipline.datasets.scene_list import SceneList
from clipline.errors import CliplineError, Failure, SettingError, check_choice
from clipline.features.devices import Device, choose_device
from clipline.features.registry import choose_backbones
from clipline.files.digests import digest
from clipline.media.discover import Paths
from clipline.runtime import Precision, Weights
from clipline.training.examples import Example, Prepared, holds_features
from clipline.training.metrics import bootstrap_interval
from clipline.training.paper_tables import CLAIMS, TABLES, Experiment, Variant
from clipline.training.recipe import PRESETS, Recipe
from clipline.training.run import data_digest, prepare_for, with_validation
from clipline.training.scoring import fit_weights, run_terms
from clipline.training.trainer import Trainer
from clipline.work import track

VERSION = 3  # of the stored results; it must change whenever training does
HELD_OUT = "validation", "test"


@dataclass(frozen=True)
class Cell:
    """Percentages. They are None where the list has no such scenes, or its feature files lack a modality."""

    row: str
    column: str
    scenes: int
    paper: float
    accuracy: float | None = None  # the mean over seeds
    interval: tuple[float, float] | None = None  # at 95%, over seeds and sources
    untrained: float | None = None  # the same encoders before their first step
    chance: float | None = None


@dataclass(frozen=True)
class Table:
    number: int
    title: str
    cells: list[Cell]


@dataclass(frozen=True)
class Finding:
    """By how many points one of the paper's claims holds here."""

    claim: str
    split: str
    gain: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Tables:
    tables: list[Table]
    findings: list[Finding]
    backbones: dict[str, str]
    recipe: Recipe
    seeds: int
    failed: list[Failure]


@dataclass(frozen=True, eq=False)
class _Results:
    """Whether each held-out scene came out wholly right: (seeds, scenes)."""

    trained: np.ndarray
    untrained: np.ndarray


def run_tables(
    scenes: Paths | SceneList,
    *,
    numbers: Sequence[int] = tuple(TABLES),
    recipe: Recipe = PRESETS["paper"],
    modalities: str = "APIRS",
    seeds: int = 1,
    weights: Weights | None = None,
    precision: Precision = "int8",
    device: Device = "auto",
) -> Tables:
    """Train and score a model for each setting in these tables and each seed. A killed run goes on.

    Any modality that is not among `modalities` is left out of every row, so that API may stand for PI.
    """
    for number in numbers:
        check_choice("table", number, TABLES)
    if seeds < 1:
        raise SettingError(f"seeds must be at least 1, got {seeds}")
    listing, where = read_scenes(scenes), choose_device(device)
    variants = list(dict.fromkeys(experiment.variant for number in numbers for experiment in TABLES[number][1]))
    chosen = with_validation(listing) + [scene for scene in listing.scenes if scene.split == "test"]
    needed = "".join(m for m in choose_backbones(modalities) if any(m in variant.modalities for variant in variants))
    if not needed:
        raise SettingError(f"these tables use none of the modalities {modalities}; give others, or another --table")
    backbones = {modality: name for modality, name in recipe.backbones.items() if modality.upper() in needed}
    recipe = replace(recipe, modalities=None if holds_features(chosen) else needed, backbones=backbones, cues=())
    prepared = prepare_for(recipe, chosen, weights, precision, where)
    held_out = [example for example in prepared.examples if example.scene.split in HELD_OUT]
    if not held_out:
        raise CliplineError(f"{listing.name}: no validation or test scenes to score; build it from more videos")

    data, results = data_digest(prepared.examples), {}
    for variant in track(variants, "Training each variant", len(variants)):
        kept = "".join(modality for modality in variant.modalities if modality in needed)
        if kept and set(kept) <= prepared.streams.keys():
            varied = replace(recipe, **asdict(replace(variant, modalities=kept)), backbones={})
            recipes = [replace(varied, seed=recipe.seed + offset) for offset in range(seeds)]
            results[variant] = _results(recipes, prepared, held_out, data, where)
    tables = [Table(n, TABLES[n][0], [_cell(cell, held_out, results) for cell in TABLES[n][1]]) for n in numbers]
    names = {modality: stream.backbone for modality, stream in prepared.streams.items()}
    return Tables(tables, _findings(held_out, results), names, recipe, seeds, prepared.failed)


def _results(recipes: list[Recipe], prepared: Prepared, held_out: list[Example], data: str, device: str) -> _Results:
    store, runs = Store(), []
    for recipe in recipes:
        key = digest(data, recipe, device, "tables", VERSION)
        if not (entry := store.get(key)):
            entry = Entry(_train_and_mark(recipe, prepared, held_out, device))
            store.put(key, entry)
        runs.append(entry.arrays)
    return _Results(np.stack([run["trained"] for run in runs]), np.stack([run["untrained"] for run in runs]))


def _train_and_mark(recipe: Recipe, prepared: Prepared, held_out: list[Example], device: str) -> dict[str, np.ndarray]:
    architecture = recipe.architecture({m: s for m, s in prepared.streams.items() if m in (recipe.modalities or "")})
    trainer = Trainer(architecture, recipe, prepared.split("train"), device)
    settings = fit_weights(architecture, [])  # with one term, its weight cannot change an order

    def marks() -> np.ndarray:
        return np.array([scene.mark(settings).exact for scene in run_terms(trainer.network, architecture, held_out)])

    untrained = marks()
    for step in track(range(recipe.steps), f"{recipe.modalities}, {recipe.encoding}", recipe.steps):
        if not np.isfinite(trainer.step(step)["precedence"]):
            raise CliplineError(
                f"the loss of {recipe.encoding} on {recipe.modalities} turned NaN; lower --learning-rate"
            )
    return {"trained": marks(), "untrained": untrained}


def _cell(experiment: Experiment, held_out: list[Example], results: dict[Variant, _Results]) -> Cell:
    chosen = _indices(held_out, experiment.split, experiment.size)
    empty = Cell(experiment.row, experiment.column, len(chosen), experiment.paper)
    if not chosen or experiment.variant not in results:
        return empty
    result = results[experiment.variant]
    accuracy, interval = _mean_and_interval(result.trained, held_out, chosen)
    untrained, _ = _mean_and_interval(result.untrained, held_out, chosen)
    odds = round(chance(len(held_out[index]) for index in chosen), 2)
    return replace(empty, accuracy=accuracy, interval=interval, untrained=untrained, chance=odds)


def _findings(held_out: list[Example], results: dict[Variant, _Results]) -> list[Finding]:
    findings = []
    for claim in CLAIMS:
        if claim.better in results and claim.worse in results:
            gains = results[claim.better].trained - results[claim.worse].trained
            for split in HELD_OUT:
                if chosen := _indices(held_out, split):
                    findings.append(Finding(claim.text, split, *_mean_and_interval(gains, held_out, chosen)))
    return findings


def _indices(examples: list[Example], split: str, size: int | None = None) -> list[int]:
    return [i for i, example in enumerate(examples) if example.scene.split == split and size in (None, len(example))]


def _mean_and_interval(
    values: np.ndarray, held_out: list[Example], chosen: list[int]
) -> tuple[float, tuple[float, float]]:
    percent = 100 * values[:, chosen]
    low, high = bootstrap_interval(percent, [held_out[index].scene.source for index in chosen])
    return round(float(percent.mean()), 2), (round(low, 2), round(high, 2))
