"""What two clips share, and what may therefore be dropped. Nothing else in clipline decides that."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from clipline.media.encoding import encoding_of
from clipline.ordering.ends import SECONDS
from clipline.ordering.evidence.repeats.alignment import STRONG, Fit, Pictures, Signal, Waveform, runs_on
from clipline.ordering.evidence.repeats.footage import SOUND_RATE, Footage
from clipline.ordering.evidence.repeats.same_pictures import holds_pictures
from clipline.ordering.evidence.repeats.same_sound import holds_sound

# Two copies of one clip may start or end this far apart.
SLACK_SECONDS = 0.15
# So much footage on each side of a match is searched for the same stretch.
CONTEXT_SECONDS = 10.0
INTRO_SECONDS = 1.0
SAME_SIZE = 0.9


@dataclass(frozen=True)
class Shared:
    """`inner` starts so far into `outer`, and they show the same until one of them ends; or, for an intro, at first."""

    kind: Literal["copy", "excerpt", "overlap", "intro"]
    outer: Footage  # of two copies, the one to keep
    inner: Footage
    offset_seconds: float
    proved: bool  # that nothing is lost without the copy, the excerpt, or the overlapping end of `outer`


def shared(a: Footage, b: Footage, earliest_seconds: float, latest_seconds: float) -> Shared | None:
    """What the two share if `b` starts within this range of times in `a`. None if nothing, or if it is in doubt."""
    pair = _Pair(a, b, earliest_seconds, latest_seconds)
    fit = pair.fit_of_pictures() or pair.fit_of_sound()
    found = fit and _judged(a, b, fit)
    if fit and found and (found.proved or fit.strength > STRONG):
        return found
    return pair.intro()


def _judged(a: Footage, b: Footage, fit: Fit) -> Shared | None:
    outer, inner, offset = (a, b, fit.offset_seconds) if fit.offset_seconds >= 0 else (b, a, -fit.offset_seconds)
    beyond = offset + inner.seconds - outer.seconds
    if offset < SLACK_SECONDS and abs(beyond) < SLACK_SECONDS:
        return _copy(outer, inner, offset)
    if beyond < inner.ends.frame_seconds / 2:
        return _excerpt(outer, inner, offset)
    if offset < outer.ends.frame_seconds / 2:
        return _excerpt(inner, outer, 0.0)
    cut = _frame_start(outer, offset)
    return Shared("overlap", outer, inner, cut, _holds(inner, outer, -cut, cut + 1e-3))


@dataclass(frozen=True)
class _Pair:
    a: Footage
    b: Footage
    earliest: float
    latest: float

    def fit_of_pictures(self) -> Fit | None:
        if not self._best(*self._pictures(0)):  # between two ends, this costs no decoding
            return None
        ours, theirs = self._pictures(CONTEXT_SECONDS)
        fit = self._best(ours, theirs)
        return fit if fit and self._is_unique(fit, ours, theirs) else None

    def fit_of_sound(self) -> Fit | None:
        """Where pictures are still or loop, the sound can still show what is repeated."""
        if not (self.a.ends.has_sound and self.b.ends.has_sound):
            return None
        if self.earliest >= self.a.seconds - SECONDS - 1e-3:  # a first look costs no decoding
            tail_start = self.a.seconds - len(self.a.ends.tail_sound) / SOUND_RATE
            tail, head = Waveform.of(self.a.ends.tail_sound, tail_start), Waveform.of(self.b.ends.head_sound, 0)
            if not tail.best_fit(head, -np.inf, np.inf):
                return None
        spans = zip((self.a, self.b), self._spans(CONTEXT_SECONDS), strict=True)
        ours, theirs = (Waveform.of(clip.sound(start, end), start) for clip, (start, end) in spans)
        fit = self._best(ours, theirs)
        if not fit or not self._is_unique(fit, ours, theirs):
            return None
        # One beep in each clip is not enough: the match must hold in both halves of the stretch.
        start, end = self._stretch(fit)
        for half in (start, (start + end) / 2), ((start + end) / 2, end):
            other = theirs.part(*np.subtract(half, fit.offset_seconds))
            if not ours.part(*half).best_fit(other, fit.offset_seconds - 0.002, fit.offset_seconds + 0.002):
                return None
        # Sound says little of pictures, so such a fit is worth nothing without a proof.
        return Fit(fit.offset_seconds, 1.0)

    def intro(self) -> Shared | None:
        if self.earliest > self.a.seconds - SECONDS - 1e-3:
            return None
        ours, theirs = self._pictures(0)
        fit = self._best(ours, theirs.part(0, INTRO_SECONDS))
        if not fit or fit.strength < STRONG or not 0 <= fit.offset_seconds <= self.a.seconds - INTRO_SECONDS:
            return None
        if ours.recurs(fit.offset_seconds, fit.offset_seconds + INTRO_SECONDS, fit.strength):
            return None
        return Shared("intro", self.a, self.b, fit.offset_seconds, proved=False)

    def _best(self, ours: Signal, theirs: Signal) -> Fit | None:
        return ours.best_fit(theirs, self.earliest, self.latest)

    def _is_unique(self, fit: Fit, ours: Signal, theirs: Signal) -> bool:
        start, end = self._stretch(fit)
        if ours.recurs(start, end, fit.strength):
            return False
        return not theirs.recurs(start - fit.offset_seconds, end - fit.offset_seconds, fit.strength)

    def _stretch(self, fit: Fit) -> tuple[float, float]:
        """What is shared, on the clock of `a`."""
        return max(0, fit.offset_seconds), min(self.a.seconds, fit.offset_seconds + self.b.seconds)

    def _spans(self, context: float) -> list[tuple[float, float]]:
        """The part of each clip that can meet the other, and so much around it."""
        ours = self.earliest, self.latest + self.b.seconds
        theirs = -self.latest, self.a.seconds - self.earliest
        spans = zip((self.a, self.b), (ours, theirs), strict=True)
        return [(max(0, start - context), min(clip.seconds, end + context)) for clip, (start, end) in spans]

    def _pictures(self, context: float) -> list[Pictures]:
        step = min(self.a.ends.frame_seconds, self.b.ends.frame_seconds)
        spans = zip((self.a, self.b), self._spans(context), strict=True)
        return [Pictures.of(clip, start, end, step) for clip, (start, end) in spans]


def _copy(a: Footage, b: Footage, offset_seconds: float) -> Shared | None:
    if runs_on(a, b) or runs_on(b, a):  # each may be one round of a loop
        return None
    options = sorted([(a, b, offset_seconds), (b, a, -offset_seconds)], key=lambda o: _worth(o[0]), reverse=True)
    for kept, dropped, offset in options:
        if _may_stand_for(kept, dropped) and _holds(kept, dropped, offset, 0):
            return Shared("copy", kept, dropped, offset, proved=True)
    return Shared("copy", a, b, offset_seconds, proved=False)


def _excerpt(outer: Footage, inner: Footage, offset_seconds: float) -> Shared:
    proved = _may_stand_for(outer, inner) and _holds(outer, inner, offset_seconds, 0)
    return Shared("excerpt", outer, inner, offset_seconds, proved)


def _holds(kept: Footage, dropped: Footage, shift_seconds: float, from_seconds: float) -> bool:
    arguments = kept, dropped, shift_seconds, from_seconds
    return holds_sound(*arguments) and holds_pictures(*arguments)


def _worth(clip: Footage) -> tuple[object, ...]:
    """The best copy is undamaged, then has the most picture, then the most sound and other streams."""
    encoding = encoding_of(clip.clip.path)
    size = round(np.log(_pixels(clip)) / -np.log(SAME_SIZE))
    rate = round(1 / clip.ends.frame_seconds)
    return not _is_damaged(clip), size, rate, encoding.channels, encoding.streams, encoding.bit_rate


def _may_stand_for(kept: Footage, dropped: Footage) -> bool:
    """The proof compares at the smaller size, so it cannot show that a larger picture is of no more use."""
    if encoding_of(kept.clip.path).pictures < encoding_of(dropped.clip.path).pictures:
        return False
    return _pixels(kept) >= SAME_SIZE * _pixels(dropped) or _is_damaged(dropped)


def _pixels(clip: Footage) -> float:
    return clip.ends.form.width * clip.ends.form.height


def _is_damaged(clip: Footage) -> bool:
    return bool(clip.strip(0, clip.seconds).spoilt.any())


def _frame_start(clip: Footage, seconds: float) -> float:
    """The start of the frame nearest this time, if one is close. The clip keeps at least its first frame."""
    starts = clip.strip(seconds, clip.seconds).seconds
    nearest = float(starts[np.abs(starts - seconds).argmin()])
    return nearest if nearest > 0 and abs(nearest - seconds) < 0.6 * clip.ends.form.frame_seconds else seconds
