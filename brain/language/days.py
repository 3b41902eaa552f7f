"""What each rule under `[days]` in a pack's `when.toml` means. An impossible date raises ValueError."""

from calendar import monthrange
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, timedelta

Days = tuple[date, ...]
Parts = Mapping[str, int]

LEAP_CYCLE_MONTHS = 48


def _run(first: date, length: int) -> Days:
    return tuple(first + timedelta(offset) for offset in range(length))


def _monday(today: date, weeks_ahead: int) -> date:
    return today + timedelta(7 * weeks_ahead - today.weekday())


def _month(today: date, ahead: int) -> tuple[int, int]:
    year, month = divmod(today.year * 12 + today.month - 1 + ahead, 12)
    return year, month + 1


def near(parts: Parts, today: date) -> Days:
    return (today + timedelta(parts["near"]),)


def weekday(parts: Parts, today: date) -> Days:
    # Said on a Friday, "Friday" is a week away and "this Friday" is today.
    ahead = (parts["weekday"] - today.weekday()) % 7
    return (today + timedelta(ahead or (0 if parts.get("this") else 7)),)


def weekday_in_week(parts: Parts, today: date) -> Days:
    return (_monday(today, parts["shift"]) + timedelta(parts["weekday"]),)


def next_weekday(parts: Parts, today: date) -> Days:
    return weekday_in_week({**parts, "shift": 1}, today)


def weekday_after_next(parts: Parts, today: date) -> Days:
    return (weekday(parts, today)[0] + timedelta(7),)


def weekdays_in_month(parts: Parts, today: date) -> Days:
    return tuple(day for day in month(parts, today) if day.weekday() == parts["weekday"])


def last_weekday(parts: Parts, today: date) -> Days:
    return (today - timedelta((today.weekday() - parts["weekday"]) % 7 or 7),)


def _length(parts: Parts) -> timedelta:
    return timedelta(parts.get("count", parts.get("some", 1)) * parts["unit"])


def ahead(parts: Parts, today: date) -> Days:
    base = weekday({**parts, "this": 1}, today)[0] if "weekday" in parts else today
    return (base + timedelta(parts.get("near", 0)) + _length(parts),)


def ago(parts: Parts, today: date) -> Days:
    return (today - _length(parts),)


def on_date(parts: Parts, today: date) -> Days:
    month = parts.get("month", parts.get("month_number"))
    if month is not None and "year" in parts:
        found = date(parts["year"], month, parts["day"])
    elif "shift" in parts:
        found = date(*_month(today, parts["shift"]), parts["day"])
    else:
        found = _next_such(today, month, parts["day"])
    if parts.get("weekday", found.weekday()) != found.weekday():
        raise ValueError("the weekday and the date disagree")
    return (found,)


def _next_such(today: date, month: int | None, day: int) -> date:
    for months in range(LEAP_CYCLE_MONTHS + 1):
        with suppress(ValueError):
            candidate = date(*_month(today, months), day)
            if candidate >= today and month in (None, candidate.month):
                return candidate
    raise ValueError("no such date")


def numeric(parts: Parts, today: date) -> Days:
    month, day = (parts["first"], parts["second"])[:: 1 if parts["month_first"] else -1]
    if month > 12:
        month, day = day, month
    year = parts.get("short_year")
    dated = {} if year is None else {"year": year if year >= 100 else 2000 + year}
    return on_date({"month": month, "day": day, **dated}, today)


def week(parts: Parts, today: date) -> Days:
    return tuple(day for day in _run(_monday(today, parts["next"]), 7) if day >= today)


def weekend(parts: Parts, today: date) -> Days:
    return week(parts, today)[-2:]


def month(parts: Parts, today: date) -> Days:
    year, number = _month(today, (parts["month"] - today.month) % 12 if "month" in parts else parts["next"])
    return tuple(day for day in _run(date(year, number, 1), monthrange(year, number)[1]) if day >= today)


MEANINGS: dict[str, Callable[[Parts, date], Days]] = {
    "near": near,
    "weekday": weekday,
    "weekday_in_week": weekday_in_week,
    "next_weekday": next_weekday,
    "weekday_after_next": weekday_after_next,
    "weekdays_in_month": weekdays_in_month,
    "last_weekday": last_weekday,
    "ahead": ahead,
    "ago": ago,
    "date": on_date,
    "lone_date": on_date,
    "numeric": numeric,
    "week": week,
    "weekend": weekend,
    "month": month,
}
