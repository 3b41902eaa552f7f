"""Which starts the opening hours allow, and which of them the diary leaves free."""

from collections.abc import Set
from datetime import UTC, date, datetime, time, timedelta

from brain.practice import Practice, Service
from memory.diary import Claim, claims_of


def end_of(start: datetime, service: Service) -> datetime:
    # In UTC, since a change of the clocks makes no appointment longer or shorter.
    return start.astimezone(UTC) + timedelta(minutes=service.minutes)


def starts_on(practice: Practice, service: Service, day: date) -> list[datetime]:
    midnight = datetime.combine(day, time(), practice.zone)
    starts = (
        midnight + timedelta(minutes=at)
        for opens, closes in practice.hours_on(day)
        for at in range(opens, closes - service.minutes + 1, practice.start_every_minutes)
    )
    # A time that the clocks skip does not survive the trip through UTC.
    return [
        start for start in starts if start.astimezone(UTC).astimezone(start.tzinfo).time() == start.time()
    ]


def free_team(service: Service, start: datetime, claims: Set[Claim]) -> tuple[str | None, str | None] | None:
    end = end_of(start, service)
    return next((team for team in service.teams() if claims.isdisjoint(claims_of(start, end, *team))), None)


def free_on(
    practice: Practice, service: Service, day: date, claims: Set[Claim], now: datetime
) -> list[datetime]:
    starts = starts_on(practice, service, day)
    return [start for start in starts if start > now and free_team(service, start, claims)]
