"""Opening scene lists of either form."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from clipline.datasets.lsmdc import parse_paper_list
from clipline.datasets.scene_list import Scene, SceneList, list_text, missing_files, parse_scenes
from clipline.errors import SettingError
from clipline.files.outputs import Inputs
from clipline.media.discover import Paths, listed

PAPER_MAX_CLIPS = 6
MAX_SCENE_CLIPS = 100


def read_scenes(
    paths: Paths | SceneList,
    *,
    videos: str | os.PathLike[str] | None = None,
    subtitles: str | os.PathLike[str] | None = None,
    subtitle_encoding: str | None = None,
    max_clips: int = PAPER_MAX_CLIPS,
    skip_missing: bool = False,
) -> SceneList:
    """The scenes of 2 to `max_clips` clips in one or more lists, clipline's or the paper's. The rest are counted.

    For the paper's lists, `videos` is the LSMDC folder, and `subtitles` is the authors' subtitle file or a folder of
    whole films' subtitles.
    """
    if isinstance(paths, SceneList):
        return paths
    if not 2 <= max_clips <= MAX_SCENE_CLIPS:
        raise SettingError(f"the most clips in a scene must be from 2 to {MAX_SCENE_CLIPS}, got {max_clips}")
    files = tuple(dict.fromkeys(listed(paths)))
    found: list[Scene] = []
    dropped: list[Scene] = []
    for path in files:
        if (text := list_text(path)).lstrip().startswith("["):
            found += parse_paper_list(
                path, text, Path(videos) if videos else None, Path(subtitles) if subtitles else None, subtitle_encoding
            )
        else:
            for scene, is_dropped in parse_scenes(path, text):
                (dropped if is_dropped else found).append(scene)
    missing = set(missing_files(found)) if skip_missing else set()

    kept = []
    left_out = Counter[str]()
    if dropped:
        left_out["dropped"] = len(dropped)
    for scene in found:
        if len(scene.clips) < 2:
            left_out["fewer than 2 clips"] += 1
        elif len(scene.clips) > max_clips:
            left_out[f"more than {max_clips} clips"] += 1
        elif any(clip.path in missing for clip in scene.clips):
            left_out["missing files"] += 1
        else:
            kept.append(replace(scene, clips=[replace(c, subtitle_encoding=subtitle_encoding) for c in scene.clips]))
    named = {clip.path for scene in found + dropped for clip in scene.clips}
    used = {clip.path for scene in kept for clip in scene.clips}
    return SceneList(kept, dict(left_out), files, Inputs(named - used, [subtitles] if subtitles else []))
