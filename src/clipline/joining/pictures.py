"""The picture stream of a joined video, copied from its parts."""

import math
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice, pairwise

import av
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer

from clipline.joining.encoding import CLOCK, PATCHERS, patch, refitted
from clipline.joining.forms import difference, model_of
from clipline.joining.headers import announced, headers_of
from clipline.joining.keyframes import MAX_REORDERED, as_broken_link, resets_decoder
from clipline.joining.open_groups import starts_cleanly
from clipline.joining.part import SNAP_SECONDS, CannotCopy, Packet, Part, Timed
from clipline.joining.plan import Plan
from clipline.media.decoding import packets

MIN_TICKS_PER_SECOND = 10_000
NO_TAG = "\0\0\0\0"


def copied(parts: Sequence[Part], output: OutputContainer, plan: Plan) -> Iterator[Timed]:
    """Adds the stream at once, and fills in the plan as its packets are taken."""
    first = parts[0]
    model = model_of(parts)
    plan.refitted = {part: trait for part in parts if (trait := difference(part, model))}
    if any(part.headers != model.headers for part in parts) and model.codec not in PATCHERS:
        raise CannotCopy("pictures", "the clips were encoded with different settings")
    seams = [part.start_seconds for before, part in pairwise(parts) if not _is_plain_join(before, part)]
    plan.seams_seconds += seams
    opens_as_it_is = first.starts_at_keyframe and (not first.starts_in_open_group or starts_cleanly(first))
    is_plain = not seams and opens_as_it_is and not parts[-1].hides_last_frames and not model.changes_headers
    in_band = model.codec in PATCHERS and not is_plain
    stream = _add_stream(model, output, in_band)
    bases = {part.time_base for part in parts}
    base = Fraction(first.time_base.numerator, first.time_base.denominator) if len(bases) == 1 else CLOCK
    stream.time_base = clock = base / math.ceil(base * MIN_TICKS_PER_SECOND)

    def stored() -> Iterator[tuple[Part, Packet]]:
        ends_as_it_was = False
        for part in parts:
            if part in plan.refitted:
                yield from ((part, packet) for packet in refitted(part, model))
                ends_as_it_was = False
                continue
            fits = opens_as_it_is if part is first else ends_as_it_was and part.continues is not None
            ends_as_it_was = yield from _stored(part, plan, in_band=in_band, fits=fits)

    timed = _in_one_stream(stored(), stream, clock)
    opening = stream.codec_context.extradata or b""
    has_start_codes = model.codec in PATCHERS and opening.startswith(b"\0")
    return announced(timed, model.codec, opening) if has_start_codes and output.format.name != "matroska" else timed


def lasting_until(end_seconds: float, timed: Iterator[Timed]) -> Iterator[Timed]:
    """The same packets, with the last frame on screen until then."""
    tail: deque[Timed] = deque()
    for item in timed:
        tail.append(item)
        if len(tail) > MAX_REORDERED:
            yield tail.popleft()
    if tail:
        last_stored = tail[-1][1]
        last_shown = max((packet for _, packet in tail), key=lambda packet: packet.pts or 0)
        duration = max(1, round(end_seconds / last_shown.time_base) - (last_shown.pts or 0))
        # Matroska takes the length from the frame that is shown last, and MP4 from the one that is stored last.
        last_shown.duration = last_stored.duration = duration
    yield from tail


def _is_plain_join(before: Part, part: Part) -> bool:
    """Whether the packets of both can simply follow one another."""
    if before.changes_headers or part.changes_headers:
        return False
    if before.trimmed or before.hides_last_frames or (before.form, before.headers) != (part.form, part.headers):
        return False
    return part.continues is not None or (part.starts_at_keyframe and not part.starts_in_open_group)


def _add_stream(first: Part, output: OutputContainer, in_band: bool) -> av.VideoStream:
    with first.source.open() as container:
        template = first.source.main_picture(container)
        try:
            stream = output.add_stream_from_template(template, opaque=True)
        except ValueError:
            raise CannotCopy("pictures", f"the container cannot hold {first.codec}") from None
        tag = template.codec_context.codec_tag if container.format.name.startswith("mov") else NO_TAG
        if in_band:
            BitStreamFilterContext(f"{first.codec}_mp4toannexb", template, stream)
            stream.codec_context.codec_tag = NO_TAG  # the filter hands on the source's, which another container refuses
            if not stream.codec_context.extradata:  # a live stream may have its headers only in its keyframes
                key = next(_with_headers(first, template, packets(first.source, template)))
                stream.codec_context.extradata = headers_of(key, first.codec)
    if first.codec == "hevc" and output.format.name != "matroska":
        # Apple's players know no others. The first is for Dolby Vision that cannot be shown as plain HEVC.
        stream.codec_context.codec_tag = "dvh1" if tag in ("dvh1", "dvhe") else "hvc1"
    elif first.description.is_quicktime and output.format.name == "mov" and first.codec not in PATCHERS:
        stream.codec_context.codec_tag = tag  # it tells the kinds of ProRes apart
    return stream


def _stored(part: Part, plan: Plan, *, in_band: bool, fits: bool) -> Generator[tuple[Part, Packet], None, bool]:
    """The packets that make up a part, on its own clock. Returns whether the last of them are the clip's own.

    It `fits` if its first keyframe, of whatever kind, can follow what was written before.
    """

    def patched(after_seconds: float, before_seconds: float) -> Iterator[tuple[Part, Packet]]:
        if not in_band:
            raise CannotCopy("pictures", f"{part.source.path} cannot be cut at the frame where it must be")
        return ((part, packet) for packet in patch(part, after_seconds, before_seconds, plan))

    def is_past_end(packet: Packet) -> bool:
        seconds = part.seconds_of(packet)
        return seconds >= part.last_seconds or (packet.is_discard and seconds > 0)

    with part.source.open(for_packets=True) as container:
        stream = part.source.main_picture(container)
        rest: Iterator[Packet] = packets(part.source, stream)
        rest = (packet for packet in rest if not part.is_cut_off(part.seconds_of(packet)))
        if in_band:
            rest = _with_headers(part, stream, rest)

        key = next(rest, None)
        at_start = key is not None and part.starts_at_keyframe
        if not fits:
            # An open group of H.264 cannot be spliced in, so all frames up to its next IDR are encoded afresh.
            entry = next((p for p in chain([key], rest) if p is not None and _can_enter_at(p, part, in_band)), None)
            at_start = at_start and entry is key and not part.continues
            key = entry
        if key is None or is_past_end(key):
            yield from patched(-math.inf, part.last_seconds)
            return False
        reached = part.seconds_of(key)
        if at_start:
            earliest = -math.inf if part.continues else -SNAP_SECONDS
        else:
            earliest = reached
            yield from patched(-math.inf, reached - SNAP_SECONDS)
        if not fits and in_band and part.codec == "hevc" and not resets_decoder(key, "hevc"):
            key = as_broken_link(key)

        for packet in chain([key], rest):
            if is_past_end(packet):
                if not all(map(is_past_end, islice(rest, MAX_REORDERED))):
                    yield from patched(reached + SNAP_SECONDS, part.last_seconds)
                return False
            seconds = part.seconds_of(packet)
            if seconds < reached - MAX_REORDERED * part.frame_seconds - 1:
                raise CannotCopy("pictures", f"the frames of {part.source.path} are not in an order that can be cut")
            if seconds >= earliest:
                reached = max(reached, seconds)
                yield part, packet
    return True


def _with_headers(part: Part, stream: av.VideoStream, stored: Iterator[Packet]) -> Iterator[Packet]:
    """The packets with start codes, and with the part's own headers before each keyframe."""
    converter = BitStreamFilterContext(f"{part.codec}_mp4toannexb", stream)
    try:
        for packet in stored:
            yield from converter.filter(packet)
    except av.FFmpegError:
        raise CannotCopy("pictures", f"{part.source.path} is damaged") from None


def _can_enter_at(packet: Packet, part: Part, in_band: bool) -> bool:
    """Whether copying can begin at this packet, after any other footage."""
    if not packet.is_keyframe or part.seconds_of(packet) < -SNAP_SECONDS:
        return False
    return part.codec != "h264" or resets_decoder(packet, "h264", None if in_band else part.headers)


def _in_one_stream(stored: Iterator[tuple[Part, Packet]], stream: av.VideoStream, clock: Fraction) -> Iterator[Timed]:
    tick = float(clock)
    last = None
    for part, packet in stored:
        shift = (part.start_seconds - part.origin_seconds) / tick
        scale = float(packet.time_base) / tick
        shown = round((packet.pts or 0) * scale + shift)
        # Clips differ in how far ahead they decode, but the times for that must always rise.
        due = shown - round(4 * part.frame_seconds / tick) if packet.dts is None else packet.dts * scale + shift
        last = round(due) if last is None else max(last + 1, round(due))
        if last > shown:
            raise CannotCopy("pictures", f"the timestamps of {part.source.path} repeat or run backwards")
        duration = round((packet.duration or 0) * scale)
        packet.stream = stream
        packet.time_base = clock
        packet.pts = shown
        packet.dts = last
        packet.duration = duration
        yield last * tick, packet
