"""From what a clock showed in several frames to one reading. A misread digit is outvoted."""

from collections import Counter
from dataclasses import dataclass

from clipline.media.clock_text import Stamp
from clipline.media.clocks import DAY_SECONDS, Reading

MIN_VOTES = 3
MIN_SHARE_OF_VOTES = 0.6
# A camera redraws its clock a little early or late, and its frame rate is not quite what it states.
JITTER_SECONDS = 0.05
DRIFT = 0.002


@dataclass(frozen=True)
class Vote:
    """A stamp seen so long after the clip's first picture."""

    stamp: Stamp
    seconds: float

    def start_range(self, near_seconds: float) -> tuple[float, float]:
        """The times of day at which the clip can have started, on the same side of midnight as `near_seconds`."""
        start = self.stamp.day_seconds - self.seconds
        start += DAY_SECONDS * round((near_seconds - start) / DAY_SECONDS)
        return start - DRIFT * self.seconds, start + 1 + DRIFT * self.seconds

    def allows(self, start_seconds: float) -> bool:
        earliest, latest = self.start_range(start_seconds)
        return earliest - JITTER_SECONDS <= start_seconds <= latest + JITTER_SECONDS


def agreed_readings(seen: dict[float, list[Stamp]]) -> dict[str, Reading]:
    """`seen` has the stamps of each frame by its time. There are no readings unless they keep pace with the clip."""
    votes = [Vote(stamp, seconds) for seconds, stamps in seen.items() for stamp in stamps]
    starts = [vote.start_range(vote.stamp.day_seconds)[0] for vote in votes]
    parties = {start: [vote for vote in votes if vote.allows(start)] for start in starts}
    running = [start for start, party in parties.items() if _keeps_pace(party, seen)]
    if not running:
        return {}
    winner = max(running, key=lambda start: len(parties[start]))
    ranges = [vote.start_range(winner) for vote in parties[winner]]
    earliest, latest = max(low for low, _ in ranges), min(high for _, high in ranges)
    start_seconds = (earliest + latest) / 2
    error_seconds = abs(latest - earliest) / 2 + JITTER_SECONDS
    readings = {"picture, time of day": Reading(start_seconds % DAY_SECONDS, error_seconds, DAY_SECONDS)}
    for order, midnight in _agreed_midnights(parties[winner], start_seconds).items():
        readings[f"picture, {order}"] = Reading(midnight + start_seconds, error_seconds)
    return readings


def _keeps_pace(party: list[Vote], seen: dict[float, list[Stamp]]) -> bool:
    times = {vote.seconds for vote in party}
    legible = [seconds for seconds, stamps in seen.items() if stamps]
    if len(times) < max(min(MIN_VOTES, len(seen)), MIN_SHARE_OF_VOTES * len(legible)):
        return False
    if max(times) - min(times) < (max(seen) - min(seen)) / 2:
        return False
    if len({vote.stamp.day_seconds for vote in party}) > 1:
        return True
    # A clip of under a second may fall between two ticks. Then nothing may speak against it.
    is_unanimous = len(times) == len(seen) >= MIN_VOTES
    return max(seen) < 1 and is_unanimous and all(vote.stamp.has_colons for vote in party)


def _agreed_midnights(party: list[Vote], start_seconds: float) -> dict[str, float]:
    """For each order of the date that most votes agree on, the midnight that `start_seconds` counts from."""
    counts = Counter[tuple[str, float]]()
    for vote in party:
        days_passed = round((start_seconds + vote.seconds - vote.stamp.day_seconds) / DAY_SECONDS)
        counts.update((order, midnight - days_passed * DAY_SECONDS) for order, midnight in vote.stamp.midnights.items())
    return {order: midnight for (order, midnight), count in counts.items() if count > len(party) / 2}
