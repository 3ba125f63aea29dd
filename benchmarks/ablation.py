"""What each term, cue and modality adds. Every video is left out of training in one of four folds.

python benchmarks/ablation.py SCENES
"""

import sys
from collections import Counter

from accuracy import report

from clipline.datasets import read_scenes
from clipline.ordering.cues import CUES, PICTURE_CUES, SOUND_CUES
from clipline.training import Recipe
from clipline.training.evaluation import summarise
from clipline.training.run import prepare_for
from clipline.training.scoring import fit_weights, run_terms
from clipline.training.trainer import Trainer

FOLDS = 4
KINDS = "touching", "gaps", "apart", "overlap", "shots"


def folds_of(examples):
    """Each source goes to the fold that has fewest scenes so far."""
    sizes, fold = [0] * FOLDS, {}
    for source, count in Counter(example.scene.source for example in examples).most_common():
        fold[source] = sizes.index(min(sizes))
        sizes[fold[source]] += count
    return [[example for example in examples if fold[example.scene.source] == index] for index in range(FOLDS)]


def cross_validate(recipe, streams, folds):
    architecture, terms = recipe.architecture(streams), []
    for held_out in folds:
        training = [example for fold in folds if fold is not held_out for example in fold]
        trainer = Trainer(architecture, recipe, training, "cpu")
        for step in range(recipe.steps):
            trainer.step(step)
        terms += run_terms(trainer.network, architecture, held_out)
    return fit_weights(architecture, terms), terms


def main(scenes):
    prepared = prepare_for(Recipe(), read_scenes(scenes).split("all"), None, "int8", "auto")
    folds = folds_of(prepared.examples)
    examples = [example for fold in folds for example in fold]

    def show(name, settings, terms):
        scores = summarise(settings, examples, terms)
        cells = [f"{scores.by_kind[kind].accuracy:.1f}" for kind in KINDS if kind in scores.by_kind]
        print(f"| {name} | {' | '.join(cells)} | {scores.accuracy:.1f} |", flush=True)

    settings, terms = cross_validate(Recipe(), prepared.streams, folds)
    report(examples, [(settings, scene) for scene in terms])
    print(f"\nFitted weights: seam {settings.seam_weight}, precedence {settings.precedence_weight}\n")
    print(f"| | {' | '.join(KINDS)} | all |")
    show("both terms", settings, terms)
    show("precedence alone", *cross_validate(Recipe(cues=()), prepared.streams, folds))
    choices = {"picture cues alone": PICTURE_CUES, "sound cues alone": SOUND_CUES, "`pixels` alone": ["pixels"]}
    choices |= {f"without `{cue}`": set(CUES) - {cue} for cue in CUES}
    for name, cues in choices.items():
        # The smallest encoder, since only the seam term is in question.
        show(name, *cross_validate(Recipe(cues=tuple(cues), shrink=256, segments=1), prepared.streams, folds))


if __name__ == "__main__":
    main(*sys.argv[1:])
