"""From a scene list to a model's folder."""

import math
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clipline.datasets.reading import read_scenes
from clipline.datasets.scene_list import Scene, SceneList, grouped_by_source
from clipline.errors import CliplineError, Failure, SettingError, check_choice, warn
from clipline.features.devices import Device, choose_device
from clipline.features.extractor import Extractor
from clipline.features.registry import choose_backbones
from clipline.files.digests import array_digest, digest
from clipline.media.discover import Paths
from clipline.ordering.model import DEFAULT_FOLDER, Architecture, Model, load_model
from clipline.precedence.backbones import check_streams
from clipline.runtime import Precision, Weights
from clipline.training.card import card, plot
from clipline.training.evaluation import Evaluation, score_model, summarise
from clipline.training.examples import Example, Prepared, holds_features, prepare
from clipline.training.links import fit_links
from clipline.training.metrics import Scores
from clipline.training.recipe import NO_ENCODER, Recipe
from clipline.training.saving import (
    CARD_FILE,
    CURVES_FILE,
    Point,
    Progress,
    check_replaceable,
    resume,
    save_checkpoint,
    save_finished,
)
from clipline.training.scoring import Terms, fit_weights, run_terms
from clipline.training.team import assembled
from clipline.training.trainer import Trainer
from clipline.work import track

# Training is validated and saved this many times, but at least every so many steps.
POINTS, MAX_INTERVAL = 10, 500
HELD_OUT_SHARE = 0.15


@dataclass(frozen=True)
class Trained:
    model: Model
    validation: Evaluation | None  # None if no video could be left out
    shipped: Evaluation | None  # the default model on the same scenes, where the new one has a seam term too
    resumed_from_step: int
    failed: list[Failure]


def train(
    scenes: Paths | SceneList,
    out: str | os.PathLike[str],
    *,
    recipe: Recipe | None = None,
    init: Model | str | os.PathLike[str] | None = None,
    weights: Weights | None = None,
    precision: Precision = "int8",
    device: Device = "auto",
    overwrite: bool = False,
) -> Trained:
    """Fit a model on the train split, validate it on whole videos left out, and write it to the folder `out`.

    `init` is a model to start from, and `Recipe.continuing` gives a recipe for it. After a kill, the same call goes on
    from `OUT.checkpoint` and gives the same model.
    """
    listing, out, where = read_scenes(scenes), Path(out).resolve(), choose_device(device)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    start = None if init is None else load_model(init)
    inputs = listing.inputs.plus((weights or {}).values()).plus([start.folder] if start else [])
    check_replaceable(out, inputs, overwrite)
    check_replaceable(checkpoint, inputs, overwrite=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    recipe = recipe or (Recipe().continuing(start.settings.architecture) if start else Recipe())
    if start and recipe.architecture(start.settings.architecture.streams) != start.settings.architecture:
        raise SettingError(f"{start.folder}: a model to start from keeps its architecture; leave those settings out")

    with assembled(where) as team:
        chosen = with_validation(listing)
        if team.size > 1 and (
            own := [s for some in list(grouped_by_source(chosen).values())[team.share] for s in some]
        ):
            with suppress(CliplineError):  # fills the store; what fails is reported below
                prepare_for(recipe, own, weights, precision, where)
        team.wait()
        prepared = prepare_for(recipe, chosen, weights, precision, where)
        training, validation = prepared.split("train"), prepared.split("validation")
        if not training:
            raise CliplineError(f"{listing.name}: none of its training scenes can be read; {prepared.failed[0]}")
        architecture = _architecture(recipe, prepared, start)

        trainer = Trainer(architecture, recipe, training, where, start, team)
        job = digest(recipe, architecture, data_digest(prepared.examples), start and start.digest)
        progress = resume(checkpoint, trainer, job)
        resumed_from_step = progress.step
        team.wait()
        terms = _run(trainer, validation, progress, checkpoint)

        settings = fit_weights(architecture, terms)
        scores = summarise(settings, validation, terms) if validation else None
        shipped = _shipped_score(validation) if validation and architecture.cues else None
        if team.leads:
            origin = None if start is None else "default" if start.folder == DEFAULT_FOLDER else start.folder.name
            text = card(settings, recipe, listing, prepared.examples, scores, origin).encode(errors="replace")
            curves = plot(progress.points, scores.chance if scores else None)
            links = fit_links(trainer.network, settings, training, validation, recipe.seed)
            check_replaceable(out, inputs, overwrite)
            save_finished(out, trainer, links, settings, {CARD_FILE: text, CURVES_FILE: curves})
            shutil.rmtree(checkpoint, ignore_errors=True)
        team.wait()
    return Trained(load_model(out, weights=weights), scores, shipped, resumed_from_step, prepared.failed)


def _architecture(recipe: Recipe, prepared: Prepared, start: Model | None) -> Architecture:
    architecture = recipe.architecture(prepared.streams, seam=prepared.examples[0].cues is not None)
    if start:
        check_streams(start, prepared.streams)
        if architecture != start.settings.architecture:
            raise SettingError(
                f"{start.folder}: its modalities or its seam term do not fit these scenes; leave --init out"
            )
    return architecture


def prepare_for(
    recipe: Recipe, scenes: Sequence[Scene], weights: Weights | None, precision: Precision, device: Device
) -> Prepared:
    from_files = holds_features(scenes)
    if recipe.modalities == NO_ENCODER:
        if from_files:
            raise SettingError("feature files can train only an encoder; leave --modalities none out")
        return prepare(scenes, None, seam=True)
    if not from_files:
        extractor = Extractor(
            recipe.modalities or "I",
            frames_per_segment=recipe.frames_per_segment,
            backbones=recipe.backbones,
            weights=weights,
            precision=precision,
            device=device,
        )
        return prepare(scenes, extractor, seam=bool(recipe.cues))
    prepared = prepare(scenes, None, seam=False)
    wanted = choose_backbones(recipe.modalities) if recipe.modalities else prepared.streams
    for modality in wanted:
        check_choice("modality of these feature files", modality, prepared.streams)
    return replace(prepared, streams={modality: prepared.streams[modality] for modality in wanted})


def data_digest(examples: Sequence[Example]) -> str:
    clips = {id(features): features for example in examples for features in example.features}
    contents = {key: array_digest(*features.values()) for key, features in clips.items()}
    seams = array_digest(*(example.cues for example in examples if example.cues is not None))
    return digest([(e.scene.split, e.scene.kind, [contents[id(f)] for f in e.features]) for e in examples], seams)


def with_validation(listing: SceneList) -> list[Scene]:
    """The train and validation scenes. A list without the second has some whole sources moved there."""
    scenes = listing.split("train")
    sources = sorted({scene.source for scene in scenes}, key=digest)
    if held_out := [scene for scene in listing.scenes if scene.split == "validation"]:
        if shared := sorted({scene.source for scene in held_out}.intersection(sources)):
            warn(
                f"{listing.name}: {shared[0]} is in both train and validation, so the validation score will be too high"
            )
        return scenes + held_out
    if len(sources) == 1:
        warn(f"{listing.name}: one video leaves none for validation, so confidences are not calibrated; add another")
        return scenes
    moved = set(sources[: math.ceil(HELD_OUT_SHARE * len(sources))])
    return [replace(scene, split="validation") if scene.source in moved else scene for scene in scenes]


def _run(trainer: Trainer, validation: Sequence[Example], progress: Progress, checkpoint: Path) -> list[Terms]:
    """Returns the trained network's terms on the validation scenes."""
    steps, architecture = trainer.recipe.steps, trainer.architecture
    interval, recent = min(MAX_INTERVAL, math.ceil(steps / POINTS)), []
    if progress.step == steps:
        return run_terms(trainer.network, architecture, validation)
    if not progress.points and trainer.team.leads:
        save_checkpoint(checkpoint, trainer, fit_weights(architecture, []), progress)
    for done in track(range(progress.step + 1, steps + 1), "Training", steps - progress.step):
        recent.append(trainer.step(done - 1))
        numbers = list(recent[-1].values())
        if due := done % interval == 0 or done == steps:
            # The last update may have broken the weights with no loss to show it yet.
            terms = run_terms(trainer.network, architecture, validation or trainer.examples[:1])
            numbers += [scene.seams.sum() + scene.violations.sum() for scene in terms]
        if not np.isfinite(numbers).all():
            raise CliplineError(
                f"the loss turned NaN at step {done}; the last good checkpoint, of step {progress.step}, is in "
                f"{checkpoint}; lower --learning-rate"
            )
        if due:
            settings = fit_weights(architecture, terms if validation else [])
            accuracy = Scores.of([scene.mark(settings) for scene in terms]).accuracy if validation else None
            losses = {term: float(np.mean([step[term] for step in recent])) for term in recent[0]}
            progress.points.append(Point(done, losses, accuracy))
            if trainer.team.leads:
                save_checkpoint(checkpoint, trainer, settings, progress)
            recent = []
    return terms if validation else []


def _shipped_score(validation: Sequence[Example]) -> Evaluation:
    """The shipped model gives precedence no weight, so it needs no features."""
    return score_model(load_model(), [replace(example, features=[]) for example in validation])
