"""What the precedence term learns on a scene list, by itself and beside the seam. No model is kept.

python benchmarks/precedence.py SCENES alone|beside

Each row is the mean of three seeds, with a 95% interval over seeds and sources.
"""

import sys
from dataclasses import replace

import msgspec
import numpy as np

from clipline.datasets import read_scenes
from clipline.training import PRESETS, Recipe
from clipline.training.metrics import bootstrap_interval
from clipline.training.run import prepare_for
from clipline.training.scoring import fit_weights, run_terms
from clipline.training.trainer import Trainer

SEEDS = 3
ONE_SEGMENT = replace(PRESETS["paper"], modalities="I", frames_per_segment=1, shrink=16, steps=1000, segments=1)
ALONE = {
    "trend, reversal loss (the default)": Recipe(cues=()),
    "tcbp, reversal loss": Recipe(cues=(), encoding="tcbp", loss="reversal"),
    "mean, reversal loss": Recipe(cues=(), encoding="mean", loss="reversal"),
    "tcbp, the paper's loss with negatives": Recipe(cues=(), encoding="tcbp"),
    "the paper's preset on the first segment": replace(ONE_SEGMENT, sampling="first"),
    "the paper's preset on the last segment": ONE_SEGMENT,
}
BESIDE = {"tcbp": Recipe(), "trend": Recipe(encoding="trend")}


def trained_terms(recipe, prepared):
    """The fitted settings, and the terms of the validation and the test scenes."""
    architecture = recipe.architecture(prepared.streams)
    trainer = Trainer(architecture, recipe, prepared.split("train"), "cpu")
    for step in range(recipe.steps):
        trainer.step(step)
    terms = {split: run_terms(trainer.network, architecture, prepared.split(split)) for split in ("validation", "test")}
    return fit_weights(architecture, terms["validation"]), terms


def report(name, runs):
    cells = []
    for split in "validation", "test":
        right = 100 * np.array([[scene.mark(settings).exact for scene in terms[split]] for settings, terms in runs])
        low, high = bootstrap_interval(right, [scene.source for scene in runs[0][1][split]])
        cells.append(f"{split} {right.mean():.1f} [{low:.1f}, {high:.1f}]")
    print(f"{name}: {', '.join(cells)}", flush=True)


def main(scenes, part):
    recipes = {"alone": ALONE, "beside": BESIDE}[part]
    prepared = prepare_for(next(iter(recipes.values())), read_scenes(scenes).scenes, None, "int8", "cpu")
    for name, recipe in recipes.items():
        runs = [trained_terms(replace(recipe, seed=seed), prepared) for seed in range(SEEDS)]
        report(name, runs)
        if recipe.cues:
            print(f"  its fitted weights: {[settings.precedence_weight for settings, _ in runs]}")
            without = [(msgspec.structs.replace(settings, precedence_weight=0), terms) for settings, terms in runs]
            report("  the seam alone", without)


if __name__ == "__main__":
    main(*sys.argv[1:])
