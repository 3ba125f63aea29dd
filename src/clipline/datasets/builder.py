"""From footage to a scene list."""

import os
import random
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from clipline.cache.store import Store
from clipline.datasets.grouping import find_scenes, split_scene
from clipline.datasets.lsmdc import ClipName
from clipline.datasets.reading import PAPER_MAX_CLIPS
from clipline.datasets.scene_list import Scene, Split, relative, write_scenes
from clipline.datasets.slices import MIN_SECONDS, Span, slice_scenes
from clipline.datasets.survey import Survey, survey_clips, survey_video
from clipline.errors import CliplineError, Failure, SettingError, warn
from clipline.files.digests import array_digest, digest
from clipline.files.outputs import Inputs, check_outputs
from clipline.media.clip import Clip
from clipline.media.companions import with_companions
from clipline.media.discover import Paths, find_clips
from clipline.work import cores, each_readable

# A shot longer than this is footage without cuts.
MAX_SHOT_SECONDS = 20
SECONDS_PER_SLICED_SCENE = 2
MAX_SLICED_SCENES = 200  # from one take, so that an hour of one fixed camera does not drown all else
# A video shorter than this gives fewer extra scenes, though more for each of its seconds.
FULL_LENGTH_SECONDS = 180
LENGTH_EXPONENT = 0.8
RUN_SHOTS = 3
MAX_EXTRA = 100_000
# A shot's bounds are its frames' exact times. Spans begin just before, so that rounding cannot lose the first frame.
LEAD_SECONDS = 0.002


@dataclass(frozen=True)
class Built:
    scenes: list[Scene] = field(repr=False)
    failed: list[Failure]


def build(
    videos: Paths,
    out: str | os.PathLike[str],
    *,
    cut: bool = False,
    extra: int = 0,
    validation: float = 0.15,
    test: float = 0.15,
    seed: int = 0,
    overwrite: bool = False,
) -> Built:
    """Find scenes in videos, and write their list to `out`. A video that cannot be read is listed in `failed`.

    With `cut`, each folder holds one film's clips, in the order of their names; LSMDC's names are known without it.
    `extra` draws about so many more scenes from each video: slices from anywhere in it, and runs of three shots.
    `validation` and `test` are the shares of the videos that go to those splits.
    """
    if not (validation >= 0 and test >= 0 and validation + test <= 1):
        raise SettingError(f"the validation and test shares must be from 0 to 1 together, got {validation} and {test}")
    if not 0 <= extra <= MAX_EXTRA:
        raise SettingError(f"extra scenes must be from 0 to {MAX_EXTRA:,} a video, got {extra}")
    files = find_clips(videos)
    out = Path(out)
    check_outputs([out], Inputs(with_companions(files)), overwrite=overwrite)
    # Python holds the bytes of a path that are not UTF-8 as these code points, and JSON cannot.
    unlistable = [file for file in files if re.search("[\udc80-\udcff]", relative(file, out.parent.resolve()))]
    store = Store()
    failed = [Failure(file, "its name is not valid Unicode; rename it") for file in unlistable]
    whole, films = _sorted_out([file for file in files if file not in unlistable], cut)
    root = Path(os.path.commonpath([path.absolute().parent for path in [*whole, *films] or files]))

    # Keyed by content, so that two copies of a video cannot land in different splits.
    by_content: dict[str, list[Scene]] = defaultdict(list)
    threads = max(1, cores() // max(1, len(whole)) - 1)  # one is left for the detector
    for path, survey in each_readable(lambda path: survey_video(path, store, threads), whole, "Finding shots", failed):
        content = array_digest(survey.spans, survey.colours)
        found = _video_scenes(survey, extra, random.Random(digest(content, seed)))
        source = path.absolute().relative_to(root).as_posix()
        by_content[content] += [Scene([Clip(path, span) for span in spans], source, kind=kind) for kind, spans in found]
        if not found:
            warn(f"{path}: no scenes, as it lasts {survey.spans[-1, 1]:.1f} s; two clips need {MIN_SECONDS} s or a cut")
    for film, clips in films.items():
        clips, survey = survey_clips(clips, store, failed)
        groups = _shot_groups(survey) if clips else []
        source = film.absolute().relative_to(root).as_posix()
        by_content[array_digest(survey.colours)] += [Scene([Clip(clips[i]) for i in group], source) for group in groups]
        if clips and not groups:
            warn(f"{film}: no scenes, as no 2 to {PAPER_MAX_CLIPS} of its {len(clips)} clips belong together")

    sizes = {content: len(scenes) for content, scenes in by_content.items() if scenes}
    splits = _assign_splits(sizes, validation, test, seed)
    in_splits = (replace(scene, split=splits[content]) for content in sizes for scene in by_content[content])
    scenes = [replace(scene, id=str(number)) for number, scene in enumerate(in_splits, start=1)]
    if scenes:
        write_scenes(out, scenes)
    elif not failed:
        raise CliplineError(f"{out}: not written, as no video gave a scene; give longer ones")
    return Built(scenes, failed)


def _sorted_out(files: list[Path], cut: bool) -> tuple[list[Path], dict[Path, list[Path]]]:
    """The whole videos, and each film that is already cut with its clips in order."""
    whole = []
    films = defaultdict(list)
    for file in files:
        if name := ClipName.parse(file.stem):
            films[file.parent if file.parent.name == name.film else file.parent / name.film].append(file)
        elif cut:
            films[file.absolute().parent].append(file)
        else:
            whole.append(file)
    return whole, {film: sorted(clips, key=_natural) for film, clips in films.items()}


def _natural(path: Path) -> list[tuple[str, int]]:
    """Puts clip2 before clip10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", path.stem.lower())]


def _shot_groups(survey: Survey, usable: np.ndarray | None = None) -> list[list[int]]:
    groups = []
    for scene in find_scenes(survey.colours, survey.setups):
        shots = [shot for shot in scene if usable is None or usable[shot]]
        groups += split_scene(shots, survey.colours) if len(shots) > PAPER_MAX_CLIPS else [shots]
    return [group for group in groups if 2 <= len(group) <= PAPER_MAX_CLIPS]


def _video_scenes(survey: Survey, extra: int, rng: random.Random) -> list[tuple[str, list[Span]]]:
    spans: list[Span] = [(start, end) for start, end in (survey.spans - LEAD_SECONDS).clip(0).round(4).tolist()]
    short = np.diff(survey.spans)[:, 0] <= MAX_SHOT_SECONDS
    groups = _shot_groups(survey, short)
    everything = (0.0, spans[-1][1])
    takes = [span for span, is_short in zip(spans, short, strict=True) if not is_short] if groups else [everything]
    wanted = [(take, min(MAX_SLICED_SCENES, int((take[1] - take[0]) / SECONDS_PER_SLICED_SCENE))) for take in takes]
    if extra:  # in place of the slices of long takes, which these cover
        wanted = [(everything, round(extra * min(1, everything[1] / FULL_LENGTH_SECONDS) ** LENGTH_EXPONENT))]
        runs = (list(range(first, first + RUN_SHOTS)) for first in range(len(spans) - RUN_SHOTS + 1))
        new = [run for run in runs if short[run].all() and run not in groups]
        groups += rng.sample(new, min(extra, len(new)))
    scenes = [("shots", [spans[shot] for shot in group]) for group in sorted(groups)]
    return scenes + [scene for take, count in wanted if count for scene in slice_scenes(take, count, rng)]


def _assign_splits(sizes: dict[str, int], validation: float, test: float, seed: int) -> dict[str, Split]:
    """Whole sources at random, but the one with most scenes is the last to leave training."""
    queue = sorted(sizes, key=lambda content: digest(content, seed))
    most = max(sizes.values(), default=0)
    queue.sort(key=lambda content: sizes[content] == most)
    kept = 0 if validation + test == 1 else 1
    splits: dict[str, Split] = {}
    shares: dict[Split, float] = {"test": test, "validation": validation}
    for split, share in shares.items():
        count = min(max(1, round(share * len(sizes))), len(queue) - kept) if share else 0
        splits |= dict.fromkeys(queue[:count], split)
        queue = queue[count:]
    if sizes and (empty := [split for split, share in shares.items() if share and split not in splits.values()]):
        warn(f"too few videos to leave any for {' or '.join(empty)}; give at least three")
    rest: Split = "train" if kept else "test" if test else "validation"
    return splits | dict.fromkeys(queue, rest)
