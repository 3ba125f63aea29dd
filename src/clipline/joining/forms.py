"""Clips whose pictures differ: which of them are copied, and which are encoded to suit those."""

from collections import defaultdict
from collections.abc import Sequence

from clipline.joining.encoding import can_refit
from clipline.joining.part import CannotCopy, Part


def model_of(parts: Sequence[Part]) -> Part:
    """The first part of the form that is copied. It must be the largest, and make up half of the video or more."""
    seconds: dict[str, float] = defaultdict(float)
    for part in parts:
        seconds[repr(part.form)] += part.picture_seconds
    if len(seconds) == 1:
        return parts[0]
    model = max(parts, key=lambda part: (part.width * part.height, seconds[repr(part.form)]))
    is_most = 2 * seconds[repr(model.form)] >= sum(seconds.values())
    if is_most and all(can_refit(part, model) for part in parts):
        return model
    traits = (name for name, value in model.form.items() if any(part.form[name] != value for part in parts))
    raise CannotCopy("pictures", f"the clips differ in {next(traits)}")


def difference(part: Part, model: Part) -> str | None:
    return next((name for name, value in model.form.items() if part.form[name] != value), None)
