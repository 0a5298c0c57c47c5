"""Whether a camera's clock can be believed."""

from datetime import UTC, datetime, timedelta

_SLACK = timedelta(hours=2)  # a clock left on summer time, and its drift
_EARLIEST_YEAR = 2005


def clock_fault(taken: datetime) -> str | None:
    # An unset clock starts at a new year's midnight, mostly that of 2000 or 1970, and runs on from there.
    if taken.year < _EARLIEST_YEAR or (taken.month, taken.day, taken.hour) == (1, 1, 0):
        return f"The camera's clock was not set (it says {taken:%Y-%m-%d %H:%M})"
    if in_future(taken):
        return f"The camera's clock lies in the future (it says {taken:%Y-%m-%d %H:%M})"
    return None


def in_future(taken: datetime) -> bool:
    return taken > datetime.now(UTC if taken.tzinfo else None) + _SLACK
