"""From all the evidence to one figure for each candidate link: the log-odds that the second clip comes next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clipline.cache.store import Store
from clipline.media.clip import Clip
from clipline.media.clocks import Counters
from clipline.ordering import tuning
from clipline.ordering.ends import Form
from clipline.ordering.evidence import clocks, habits, readings
from clipline.ordering.evidence.clocks import Seen, TimeLine
from clipline.ordering.evidence.content import Content
from clipline.ordering.evidence.readings import Stated
from clipline.ordering.solver import probabilities

TOUCH, GAP = 0, 1
CLOCK_REASONS = {
    "stream": "the stream runs on",
    "timecode": "the timecode",
    "created": "the creation time",
    "gps": "the GPS time",
    "picture": "the clock in the picture",
}


@dataclass(eq=False)
class Links:
    """One row for each candidate."""

    pairs: np.ndarray  # the clips before and after
    kinds: np.ndarray  # the log-odds that they touch or overlap, and that there is a gap
    overlap_seconds: np.ndarray  # to trim; NaN where no overlap was seen
    clock_gap_seconds: np.ndarray  # NaN unless a trusted clock bears the link out
    clocks: np.ndarray  # that clock's place in `CLOCK_REASONS`, or -1

    @classmethod
    def of(cls, pairs: np.ndarray, kinds: np.ndarray, overlap_seconds: np.ndarray) -> Links:
        return cls(pairs, kinds, overlap_seconds, np.full(len(pairs), np.nan), np.full(len(pairs), -1))

    @property
    def odds(self) -> np.ndarray:
        return np.logaddexp(*self.kinds.T)

    @property
    def touching(self) -> np.ndarray:
        """Whether each, if it is a link at all, surely loses nothing."""
        return np.exp(self.kinds[:, TOUCH] - self.odds) > tuning.TOUCHING_SHARE

    def with_pairs(self, more: np.ndarray) -> Links:
        """For links that no clock has been applied to."""
        known = set(map(tuple, self.pairs.tolist()))
        new = np.array([pair for pair in more.tolist() if tuple(pair) not in known], np.int64).reshape(-1, 2)
        kinds = np.concatenate([self.kinds, np.tile(tuning.UNMEASURED_ODDS, (len(new), 1))])
        return Links.of(np.concatenate([self.pairs, new]), kinds, np.append(self.overlap_seconds, [np.nan] * len(new)))


def content_links(content: Content, forms: Sequence[Form], short: Mapping[int, float] | None = None) -> Links:
    kept = {clip: forms[clip] for clip in content.kept}
    kinds = content.odds.copy()
    kinds[:, GAP] += habits.format_odds(content.pairs, kept)
    kinds += habits.habit_odds(content.pairs, kinds, short or dict.fromkeys(kept, 0.0))
    return Links.of(content.pairs, kinds, content.overlap_seconds.copy())


def all_links(
    content: Content, forms: Sequence[Form], clips: Sequence[Clip], stated: Mapping[int, Stated], store: Store
) -> Links:
    """Those of the content, with what the pieces' lengths and the trusted clocks add."""
    kept = {clip: clips[clip] for clip in content.kept}
    kept_forms = {clip: forms[clip] for clip in kept}
    short = habits.shortness(kept_forms, {number: clip.path.stat().st_size for number, clip in kept.items()})
    links = content_links(content, forms, short)

    devices, lengths = habits.devices(kept_forms), np.array([form.seconds for form in forms])
    likely = probabilities(links.pairs, links.odds)
    proved = links.touching & (likely > tuning.SURE)
    seen = Seen(links.pairs, likely, proved, np.nan_to_num(links.overlap_seconds))
    lines = clocks.trusted({clip: said.clocks for clip, said in stated.items()}, devices, lengths, seen)
    if unsettled := _unsettled(devices, lines, seen):
        lines += clocks.trusted(readings.in_pictures(kept, unsettled, store), unsettled, lengths, seen)

    for line in lines:
        links = links.with_pairs(line.candidates())
    _apply_counters(links, stated, seen)
    after_short = np.array([short[clip] > 0.5 for clip in links.pairs[:, 0].tolist()], bool)
    for line in lines:
        _apply_clock(links, line, after_short)
    return links


def _unsettled(devices: Sequence[list[int]], lines: Sequence[TimeLine], seen: Seen) -> list[list[int]]:
    """The devices with no trusted clock, and with joins that the content leaves open."""
    timed = {clip for line in lines for clip in line.clips.tolist()}
    followed = set(seen.pairs[seen.touching, 0].tolist())
    in_doubt = set(seen.pairs[~seen.touching & (seen.likely > 1 - tuning.SURE), 0].tolist())

    def is_open(device: list[int]) -> bool:
        loose = [clip for clip in device if clip not in followed]
        return len(loose) > len(device) / 2 or len(in_doubt.intersection(loose)) > max(1, len(device) / 10)

    return [device for device in devices if len(device) > 1 and timed.isdisjoint(device) and is_open(device)]


def _apply_clock(links: Links, line: TimeLine, after_short: np.ndarray) -> None:
    gaps, slack = line.gaps(links.pairs), line.slack(links.pairs)
    fits = line.fits(links.pairs, np.nan_to_num(links.overlap_seconds))
    misfits = ~np.isnan(gaps) & ~fits
    links.kinds[misfits] += tuning.MISFIT_TOUCH_ODDS, tuning.MISFIT_GAP_ODDS
    links.overlap_seconds[misfits] = np.nan  # a repeat that a trusted clock contradicts proves nothing

    apart, close = fits & (gaps > slack), fits & (gaps + slack < tuning.MIN_GAP_SECONDS)
    # The clock says which kind a link is, whichever the content took it for.
    odds = links.odds
    links.kinds[apart | close] = tuning.NEVER
    links.kinds[apart, GAP] = odds[apart].clip(max=tuning.ONLY_FIT_ODDS)
    links.kinds[close, TOUCH] = odds[close]

    usual = line.is_usual(links.pairs)
    # After a short piece the device was stopped, unless the next follows just as it does at other joins.
    only = line.is_only_one(links.pairs) & (~after_short | (usual & (gaps < line.piece_seconds / 2)))
    pardon = (tuning.LEAST_CONTENT_ODDS - links.odds).clip(0)
    lift = np.where(only, tuning.ONLY_FIT_ODDS + pardon, tuning.SHARED_FIT_ODDS)
    links.kinds[fits] += (lift + np.where(usual, 0, tuning.ODD_GAP_ODDS))[fits, None]

    # A rough clock cannot tell a short gap from none, but the content may.
    runs_on = close | (~apart & links.touching)
    links.clock_gap_seconds[fits] = np.where(runs_on, 0, np.where(apart, gaps, max(0, line.usual_gap_seconds)))[fits]
    links.clocks[fits] = list(CLOCK_REASONS).index(line.name.partition(",")[0])


def _apply_counters(links: Links, stated: Mapping[int, Stated], seen: Seen) -> None:
    """A stream numbers its packets. That counts if the numbers run on at the joins that the content proves."""

    def agreement(pairs: np.ndarray) -> np.ndarray:
        both = ((stated[before].counters, stated[after].counters) for before, after in pairs.tolist())
        return np.array([_counters_agree(before, after) for before, after in both], int)

    at_proved = agreement(seen.pairs[seen.touching])
    if at_proved.any() and (at_proved > 0).sum() >= tuning.MIN_PROVED_AGREEMENT * np.count_nonzero(at_proved):
        agrees = agreement(links.pairs)
        if (agrees < 0).any():  # or every piece starts and ends alike
            links.kinds[:, TOUCH] += tuning.COUNTER_ODDS * agrees


def _counters_agree(before: Counters | None, after: Counters | None) -> int:
    """1 if they run on, -1 if they do not, and 0 if that is unknown."""
    if not (before and after and (common := before.following.keys() & after.first.keys())):
        return 0
    return 1 if all(before.following[key] == after.first[key] for key in common) else -1
