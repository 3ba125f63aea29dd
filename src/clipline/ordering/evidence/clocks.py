"""Which of a pile's clocks to trust, and where they put its clips.

No clock is trusted in itself. Its readings must fit the lengths of the pieces, and agree with what the content shows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clipline.media.clocks import Reading
from clipline.ordering import tuning

Readings = Mapping[int, Mapping[str, Reading]]  # for each clip, by the clock's name
AT_THE_END = ", at the end"  # a creation time may mark either end of its file


@dataclass(frozen=True, eq=False)
class Seen:
    """What the content alone says of each candidate link."""

    pairs: np.ndarray
    likely: np.ndarray
    touching: np.ndarray  # whether the content proves that nothing is missing
    overlap_seconds: np.ndarray  # 0 for none


class TimeLine:
    """Some clips, where one clock puts them. Arrays run over all clips of the pile, with NaN for the others."""

    def __init__(self, name: str, readings: Mapping[int, Reading], lengths: np.ndarray, seen: Seen) -> None:
        self.name, self.clips, self.lengths = name, np.array(list(readings)), lengths
        self.starts, self.errors = np.full((2, len(lengths)), np.nan)
        self.starts[self.clips] = unwrapped(list(readings.values()))
        self.errors[self.clips] = [reading.error_seconds for reading in readings.values()]
        if name.endswith(AT_THE_END):
            self.starts -= lengths
        self.clips = self.clips[np.argsort(self.starts[self.clips], kind="stable")]
        self.piece_seconds = float(np.median(lengths[self.clips]))
        self.following = np.full(len(lengths), -1)
        self.following[self.clips[:-1]] = self.clips[1:]
        self.is_alone = self._alone()
        self.usual_gap_seconds = self._usual_gap(seen)

    def gaps(self, pairs: np.ndarray) -> np.ndarray:
        """The seconds between the two clips of each pair, below 0 for an overlap."""
        before, after = pairs.T
        return self.starts[after] - self.starts[before] - self.lengths[before]

    def slack(self, pairs: np.ndarray) -> np.ndarray:
        return self.errors[pairs].sum(1) + tuning.JITTER_SECONDS

    def is_only_one(self, pairs: np.ndarray) -> np.ndarray:
        """Whether no other clip covers the time of either, as the pieces of other streams or cameras may."""
        return self.is_alone[pairs].all(1)

    def fits(self, pairs: np.ndarray, overlap_seconds: np.ndarray) -> np.ndarray:
        """Whether the second clip can be the next piece that is left of the first one's recording."""
        gaps, slack, (before, after) = self.gaps(pairs), self.slack(pairs), pairs.T
        piece = np.maximum(self.piece_seconds, self.lengths[before])
        least = np.maximum(min(0, self.usual_gap_seconds) - slack, -self.lengths[before] / 2)
        most = tuning.MAX_MISSING_PIECES * piece + max(0, self.usual_gap_seconds) + slack
        is_next = (self.following[before] == after) | ~self.is_only_one(pairs)
        runs_on = (least <= gaps) & (gaps <= most) & is_next
        return np.where(overlap_seconds > 0, np.abs(gaps + overlap_seconds) <= slack, runs_on)

    def is_usual(self, pairs: np.ndarray) -> np.ndarray:
        """Whether as much is missing as at most joins, or that and whole pieces."""
        beyond = self.gaps(pairs) - self.usual_gap_seconds
        period = max(1e-3, self.piece_seconds + self.usual_gap_seconds)
        off = np.abs(beyond - period * (beyond / period).round())
        return off <= self.slack(pairs) + abs(self.usual_gap_seconds) / 2

    def candidates(self) -> np.ndarray:
        """Each clip with those that start soon after its middle, if they fit."""
        middles = self.starts[self.clips] + self.lengths[self.clips] / 2
        places = np.searchsorted(self.starts[self.clips], middles)[:, None] + np.arange(tuning.CLOCK_CANDIDATES)
        rows, columns = (places < len(self.clips)).nonzero()
        pairs = np.column_stack([self.clips[rows], self.clips[places[rows, columns]]])
        return pairs[self.fits(pairs, np.zeros(len(pairs)))]

    def misfit(self, seen: Seen, device_clips: int) -> float | None:
        """How far its gaps stray from the usual one, in seconds; infinite if it is wrong; None if nothing shows."""
        gaps, slack = self.gaps(seen.pairs), self.slack(seen.pairs)
        known, fits = ~np.isnan(gaps), self.fits(seen.pairs, seen.overlap_seconds)
        # Sure links count for most.
        weights = np.where(known, seen.likely**2, 0)
        steps = np.column_stack([self.clips[:-1], self.clips[1:]])
        own_fit = self.fits(steps, np.zeros(len(steps))) & self.is_only_one(steps)
        if not own_fit.any() and weights.sum() < 0.5:
            return None
        regular = (own_fit & self.is_usual(steps)).sum()
        support = max(tuning.OWN_FIT_LINKS * own_fit.mean(), tuning.REGULAR_STEP_LINKS * regular)
        # Streams that all start alike cannot fit on their own, so that does not count heavily against a clock.
        against = min(tuning.OWN_FIT_LINKS * (1 - own_fit.mean()), 0.5 + weights @ ~fits)

        proved = known & seen.touching
        without_gap = (proved & fits & (gaps <= slack)).sum()
        if without_gap + support < tuning.MIN_PROVED_AGREEMENT * (proved.sum() + support):
            return np.inf
        if weights @ fits + support < tuning.MIN_AGREEMENT * (weights.sum() + support + against):
            return np.inf
        strays = np.abs(np.append(gaps[known], self.gaps(steps)) - self.usual_gap_seconds).clip(max=self.piece_seconds)
        stray = np.average(strays, weights=np.append(weights[known], np.full(len(steps), 0.1)))
        unread = 1 - len(self.clips) / device_clips  # a clip without a reading counts as straying by a whole piece
        return float(stray + np.nanmedian(self.errors) + unread * self.piece_seconds)

    def _alone(self) -> np.ndarray:
        starts = self.starts[self.clips]
        ends = starts + self.lengths[self.clips]
        middles = (starts + ends) / 2
        covering = np.searchsorted(starts, middles) - np.searchsorted(np.sort(ends), middles)
        is_alone = np.zeros(len(self.lengths), bool)
        is_alone[self.clips] = covering <= 1
        return is_alone

    def _usual_gap(self, seen: Seen) -> float:
        steps = np.column_stack([self.clips[:-1], self.clips[1:]])
        gaps = self.gaps(np.concatenate([seen.pairs[seen.likely > 0.5], steps]))
        near = gaps[(-self.piece_seconds / 2 < gaps) & (gaps < self.piece_seconds)]
        return float(np.median(near)) if len(near) else 0.0


def trusted(readings: Readings, devices: Sequence[Sequence[int]], lengths: np.ndarray, seen: Seen) -> list[TimeLine]:
    """The best clock of each device, if it has a good one. Devices that trust the same clock share its time line."""
    misfits = [
        {line.name: line.misfit(seen, len(d)) for line in _time_lines(readings, d, lengths, seen)} for d in devices
    ]
    choices = [_best(found) for found in misfits]
    # A format with too few clips to tell, such as one whose black bars were measured otherwise, goes with the rest.
    commonest = next((name for name, _ in Counter(filter(None, choices)).most_common(1)), None)
    members: dict[str, list[int]] = defaultdict(list)
    for device, choice, found in zip(devices, choices, misfits, strict=True):
        if name := choice or (commonest if commonest and found.get(commonest) is None else None):
            members[name] += device
    lines = ((name, _time_lines(readings, clips, lengths, seen)) for name, clips in members.items())
    return [line for name, some in lines for line in some if line.name == name]


def _time_lines(readings: Readings, clips: Sequence[int], lengths: np.ndarray, seen: Seen) -> Iterator[TimeLine]:
    by_clock: dict[str, dict[int, Reading]] = defaultdict(dict)
    for clip in clips:
        for name, reading in readings.get(clip, {}).items():
            by_clock[name][clip] = reading
            if name.startswith("created"):
                by_clock[name + AT_THE_END][clip] = reading
    # Of equally good clocks the first wins, and one with a date is better than one that wraps each day.
    for name in sorted(by_clock, key=lambda name: (bool(next(iter(by_clock[name].values())).wraps_seconds), name)):
        if len(by_clock[name]) > 1:
            yield TimeLine(name, by_clock[name], lengths, seen)


def _best(misfits: Mapping[str, float | None]) -> str | None:
    good = {name: round(misfit, 2) for name, misfit in misfits.items() if misfit is not None and misfit < np.inf}
    return min(good, key=good.__getitem__, default=None)


def unwrapped(readings: Sequence[Reading]) -> np.ndarray:
    """A clock that wraps is taken to have done so in the longest stretch that no clip covers."""
    seconds = np.array([reading.seconds for reading in readings])
    if period := min(reading.wraps_seconds or 0 for reading in readings):
        ordered = np.sort(seconds % period)
        first = ordered[np.diff(ordered, prepend=ordered[-1] - period).argmax()]
        return (seconds - first) % period
    return seconds - seconds.min()
