"""From a line of text, as OCR gives it, to the times and dates that it may stand for."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
YEARS = range(1970, 2070)
LOOK_ALIKES = str.maketrans("OIL|", "0111")
BEFORE_NOON, AFTER_NOON = ("AM", "上午", "午前", "오전"), ("PM", "下午", "午後", "오후")

HALF_OF_DAY = re.compile(rf"(?<![A-Z])({'|'.join(BEFORE_NOON + AFTER_NOON)})(?![A-Z])")
# What follows the hour. Fractions and frame counts are passed over: the tick of the seconds tells as much.
MINUTES_AND_SECONDS = re.compile(r"(?<=\d)(?=( ?([:.;'\-H时時]) ?([0-5]\d) ?([:.;'\-M分]) ?([0-5]\d)))")

DAY, MONTH, MONTH_NAME = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", rf"(?P<month>{'|'.join(MONTHS)})[A-Z]*"
LONG_YEAR, SHORT_YEAR = r"(?P<year>(?:19|20)\d\d)", r"(?P<year>\d\d)"
SEPARATOR, ANY_SEPARATORS = r" ?[-/.:年月] ?", r"[-/., ]*"
PADDED_DAY, PADDED_MONTH = r"(?P<day>\d\d)", r"(?P<month>\d\d)"
MISREAD_SLASH = "[/71]"  # told from a digit only by its place among padded numbers


def _in_each_order(year: str, month: str, separator: str, day: str = DAY) -> dict[str, str]:
    orders = {"year first": (year, month, day), "day first": (day, month, year), "month first": (month, day, year)}
    return {order: separator.join(parts) for order, parts in orders.items()}


# From the surest form to the vaguest, since part of a long date can pass for a short one.
DATE_FORMS = (
    _in_each_order(LONG_YEAR, MONTH_NAME, ANY_SEPARATORS),
    _in_each_order(LONG_YEAR, MONTH, SEPARATOR),
    _in_each_order(SHORT_YEAR, MONTH_NAME, ANY_SEPARATORS),
    _in_each_order(SHORT_YEAR, MONTH, SEPARATOR),
    _in_each_order(LONG_YEAR, MONTH, " "),
    _in_each_order(LONG_YEAR, PADDED_MONTH, MISREAD_SLASH, PADDED_DAY),
    {"year first": LONG_YEAR + PADDED_MONTH + PADDED_DAY},
)


@dataclass(frozen=True)
class Stamp:
    """One way to read a text as a clock."""

    day_seconds: int  # since midnight
    midnights: dict[str, float]  # when that day began, in seconds since 1970, for each order that gives a real date
    has_colons: bool  # without them it may as well be a date
    has_half_of_day: bool


def stamps_in(text: str) -> list[Stamp]:
    """Every time of day that the text may show. "01.02.20 12.00.01" has two, and only watching it tells which runs."""
    text = _tidied(text)
    half_of_day = HALF_OF_DAY.search(text)
    stamps = []
    for match in MINUTES_AND_SECONDS.finditer(text):
        after = text[match.end(1) :]
        hours, midnights = _hours_and_date(text[: match.start()], after)
        is_twelve_hour = half_of_day is not None and hours <= 12
        if half_of_day and is_twelve_hour:
            hours = hours % 12 + (12 if half_of_day[1] in AFTER_NOON else 0)
        if hours < 24:
            day_seconds = hours * 3600 + int(match[3]) * 60 + int(match[5])
            stamps.append(Stamp(day_seconds, midnights, match[2] == match[4] == ":", is_twelve_hour))
    return stamps


def completes_a_time(text: str) -> bool:
    """Whether the text has a date, or says AM or PM."""
    text = _tidied(text)
    return bool(_midnights(text) or HALF_OF_DAY.search(text))


def _tidied(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).upper()
    text = re.sub(r"\b([AP])\.M\.?", r"\1M", text)
    # Only between digits and separators, so that words keep their letters.
    return re.sub(r"(?<![A-Z])[OIL|]+(?=[\d:])|(?<=[\d:])O+(?![A-Z])", lambda run: run[0].translate(LOOK_ALIKES), text)


def _hours_and_date(before: str, after: str) -> tuple[int, dict[str, float]]:
    """`before` ends with the hour. If OCR ran it into the date, it has as many digits as leave a real date."""
    after = re.sub(r"^[.,:;]\d+", "", after)  # a fraction is no part of a date
    lengths = (2, 1) if re.search(r"\d\d$", before) else (1,)
    is_run_together = bool(re.search(r"\d{3}$", before))
    for digits in lengths if is_run_together else lengths[:1]:
        hours = int(before[-digits:])
        midnights = _midnights(f"{before[:-digits]} # {after}")
        if midnights and hours < 24:
            return hours, midnights
    return int(before[-lengths[0] :]), {}


def _midnights(text: str) -> dict[str, float]:
    for form in DATE_FORMS:
        if found := {order: seconds for order, pattern in form.items() for seconds in _real_dates(pattern, text)}:
            return found
    return {}


def _real_dates(pattern: str, text: str) -> Iterator[float]:
    for match in re.finditer(rf"(?<!\d){pattern}(?!\d)", text):
        year = int(match["year"])
        if year < 100:
            year += 1900 if 1900 + year in YEARS else 2000
        month = MONTHS.index(match["month"]) + 1 if match["month"] in MONTHS else int(match["month"])
        try:
            midnight = datetime(year, month, int(match["day"]), tzinfo=UTC)
        except ValueError:
            continue
        if year in YEARS:
            yield midnight.timestamp()
