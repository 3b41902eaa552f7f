"""Turns the days and times that a caller wants into one free start, or into an offer of the nearest."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from brain.desk.schedule import free_on, starts_on
from brain.desk.state import Question
from brain.desk.turn import Turn, minutes
from brain.language.understanding import Understanding
from brain.language.when import When
from brain.practice import DAY_MINUTES, Service

OFFERS = 3
# The diary is read in widening stretches, since a free day is nearly always in the first.
SEARCH_DAYS = (7, 120)
PICKS = {"first": 0, "second": 1, "third": 2, "last": -1}


def find_start(turn: Turn, service: Service, why: str | None = None) -> None:
    """Sets the start, or asks the caller something. `why` is the line that explains an offer."""
    state, today = turn.state, turn.today
    when = state.when
    horizon = today + timedelta(turn.practice.book_ahead_days)
    wanted = [day for day in when.days if today <= day <= horizon]
    if when.days and not wanted:
        turn.say("passed" if when.days[0] < today else "too_far")
        state.when = replace(when, days=())
        return turn.ask(Question.WHEN, "ask_day")
    if not (wanted or when.soonest or when.window or (when.not_days and when.time is None)):
        return turn.ask(Question.WHEN, "ask_when" if when.time is None else "ask_day")
    if turn.world.store_down:
        turn.say("no_diary")
        return turn.done()

    first = wanted[0] if wanted else today
    for reach in SEARCH_DAYS:
        last = min(max(wanted, default=today) + timedelta(reach), horizon)
        if (claims := turn.claims(first, last)) is None:
            return None
        later = (first + timedelta(offset) for offset in range((last - first).days + 1))
        others = [day for day in later if day not in wanted and day not in when.not_days]
        # On the days asked for, another time will do. On other days, only the time asked for.
        for days, strictly in ((wanted, True), (wanted, False), (others, bool(when.window)), (others, False)):
            for day in days:
                free = free_on(turn.practice, service, day, claims, turn.world.now)
                if fitting := [start for start in free if _fits(start, when) or not strictly]:
                    return _settle(turn, service, wanted, fitting, why)
    turn.say("nothing_free")
    state.when = When()
    return turn.ask(Question.WHEN, "ask_other_when")


def pick(turn: Turn, heard: Understanding) -> bool:
    """Takes the caller's choice among the times that they have heard, if that is what this is."""
    state = turn.state
    # The offer's first phrase is the day.
    audible = turn.heard("offer")[1:] or [True] * len(state.offers)
    offers = [start for start, yes in zip(state.offers, audible, strict=False) if yes]
    when = heard.when
    # "The second" is a choice here, not a day of the month; "the second of May" is still a date.
    choice = None if when.time is not None or (when.days and not heard.only_picks) else heard.pick
    if choice in ("earlier", "later"):
        earliest, latest = minutes(state.offers[0]), minutes((offers or state.offers)[-1])
        window = (0, earliest - 1) if choice == "earlier" else (latest + 1, DAY_MINUTES)
        state.when = replace(state.when, time=None, window=window, soonest=choice == "later")
        return True
    if not offers or heard.answer == "no":
        return False
    if choice in PICKS and PICKS[choice] < len(offers):
        chosen = offers[PICKS[choice]]
    elif (choice == "that" or (heard.answer == "yes" and not when)) and (
        len(offers) == 1 or not all(audible)
    ):
        chosen = offers[-1]
    else:
        return False
    state.when = When(days=(chosen.date(),), time=minutes(chosen))
    return True


def _fits(start: datetime, when: When) -> bool:
    first, last = when.window or (0, DAY_MINUTES)
    return first <= minutes(start) <= last and when.time in (None, minutes(start))


def _settle(turn: Turn, service: Service, wanted: list[date], free: list[datetime], why: str | None) -> None:
    state = turn.state
    when, day = state.when, free[0].date()
    as_asked = _fits(free[0], when) and (day in wanted or not wanted)
    if as_asked and when.time is not None and wanted == [day]:
        state.start = free[0]
        return
    if not as_asked:
        asked_day = wanted[0] if wanted else day
        turn.say(
            why or _why_not(turn, service, asked_day),
            service=service,
            day=turn.write.day(asked_day, turn.today),
        )

    if when.time is not None or not _fits(free[0], when):
        target = when.time if when.time is not None else sum(when.window or (0, 0)) // 2
        offers = sorted(sorted(free, key=lambda start: abs(minutes(start) - target))[:OFFERS])
    elif when.soonest:
        offers = free[:OFFERS]
    else:
        offers = sorted({free[(len(free) - 1) * step // (OFFERS - 1)] for step in range(OFFERS)})
    state.offers = tuple(offers)
    state.when = replace(when, days=(day,))
    since = len(turn.said)
    times = [turn.write.time(minutes(start)) for start in offers]
    turn.say("offer", day=turn.write.day(day, turn.today), list=turn.write.listed(times, "or"))
    if len(offers) == 1:
        turn.ask(Question.TAKE, "ask_take", since=since)
    else:
        turn.ask(Question.PICK, "ask_pick", since=since)


def _why_not(turn: Turn, service: Service, day: date) -> str:
    hours, time = turn.practice.hours_on(day), turn.state.when.time
    if not hours:
        return "closed_on"
    if time is None:
        return "nothing_then"
    if day == turn.today and time <= minutes(turn.world.now):
        return "passed"
    if not any(opens <= time < closes for opens, closes in hours):
        return "closed_then"
    return "taken" if time in map(minutes, starts_on(turn.practice, service, day)) else "cannot_start"
