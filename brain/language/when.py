"""Reads the days and times that a caller wants, by the grammar in a pack's `when.toml`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from brain.language.days import MEANINGS, Days
from brain.language.mentions import Mention, Refusals, longest_first
from brain.language.pack import Pack
from brain.language.times import minutes_of
from brain.practice import DAY_MINUTES
from policy.patterns import compile_any, compile_pattern, either

_HOUR, _MINUTE, _DAY = r"[01]?\d|2[0-3]", r"[0-5]\d|0 \d", r"0?[1-9]|[12]\d|3[01]"
_NUMBERS = {
    **dict.fromkeys(("hour", "last_hour"), _HOUR),
    **dict.fromkeys(("minute", "last_minute"), _MINUTE),
    **dict.fromkeys(("day", "first", "second"), _DAY),
    "hhmm": r"(?:[01]?\d)[0-5][05]",
    "minutes": "5|10|20|25",
    "count": r"\d{1,3}",
    "month_number": r"0?[1-9]|1[0-2]",
    "year": r"(?:19|20) ?\d\d",
    "short_year": r"(?:19|20)?\d\d",
}
CUE_REACH = 24  # characters


@dataclass(frozen=True)
class When:
    """Times are in minutes after midnight."""

    days: Days = ()
    not_days: Days = ()
    time: int | None = None
    window: tuple[int, int] | None = None  # the first and the last start that would do
    soonest: bool = False
    impossible: bool = False  # February 30, or a weekday that is not that date's
    named: Days = field(default=(), compare=False)  # every day that came up, wanted or not

    def __bool__(self) -> bool:
        return self != When()

    def updated(self, new: "When") -> "When":
        """What stands after a caller adds to this, or corrects part of it."""
        timed = new if new.time is not None or new.window else self
        not_days = tuple(day for day in self.not_days + new.not_days if day not in new.days)
        days = tuple(day for day in new.days or self.days if day not in not_days)
        return When(days, not_days, timed.time, timed.window, new.soonest or self.soonest)


@dataclass(frozen=True)
class _Found:
    rule: str
    parts: dict[str, Any]


class WhenReader:
    def __init__(self, pack: Pack, country: str, working_day: tuple[int, int]) -> None:
        grammar = pack.when
        self._values = grammar["classes"] | {"last_half": grammar["classes"]["half"]}
        classes = _NUMBERS | {name: either(words) for name, words in self._values.items()}
        # <end> takes no words. It checks that the number before it counts nothing: "at 3 people".
        followers = either([",", *pack.small - {"th", "one", "time", "day", "appointment", "available"}])
        end = rf"(?=$|(?:{followers}|{classes['weekday']}|{classes['month']}|{classes['near']}) )"

        def compiled(pattern: str) -> re.Pattern[str]:
            body = compile_pattern(pattern.removesuffix(" <end>"), classes).pattern
            return re.compile(body + (end if pattern.endswith("<end>") else ""))

        rules = grammar["days"] | grammar["times"]
        self._rules = [(rule, compiled(each)) for rule, patterns in rules.items() for each in patterns]
        self._cues = {cue: compiled(pattern) for cue, (pattern,) in grammar["cues"].items()}
        self._day_word = compile_any(
            word for kind in ("weekday", "month", "near") for word in self._values[kind]
        )
        self._month_first = country in grammar["month_first_in"]
        self._working_day = working_day
        self._refusals = Refusals(pack)

    def read(self, text: str, today: date, asked: bool = False) -> When:
        """`text` is normalised. When a day or time was `asked` for, a bare number counts."""
        mentions = self._mentions(text, asked)
        refused = self._refusals.refused(text, mentions)
        wanted = [each for each, no in zip(mentions, refused, strict=True) if not no]
        unwanted = [each for each in mentions if each not in wanted]
        when = self._times(text, wanted, unwanted)
        try:
            latest = self._refusals.latest(text, [each for each in wanted if each.value.rule in MEANINGS])
            days = self._days(latest, today)
            not_days = self._days([each.value for each in unwanted], today)
        except (ValueError, OverflowError):
            return replace(when, impossible=True)
        with suppress(ValueError, OverflowError):  # a slip that the caller then corrected
            when = replace(when, named=self._days([each.value for each in mentions], today))
        if not days and self._cues["today"].search(text):
            days = (today,)
        return replace(when, days=tuple(day for day in days if day not in not_days), not_days=not_days)

    def names_a_day(self, text: str) -> bool:
        """By more than an ordinal."""
        return bool(self._day_word.search(text))

    def _mentions(self, text: str, asked: bool) -> list[Mention[_Found]]:
        candidates = list(self._candidates(text))
        firm = longest_first(each for each in candidates if not each.value.rule.startswith("lone_"))
        day_ends = {each.end for each in firm if each.value.rule in MEANINGS}

        def counts(lone: Mention[_Found]) -> bool:
            if any(each.start < lone.end and lone.start < each.end for each in firm):
                return False
            if text[: lone.start].rstrip(" :./-")[-1:].isdecimal() and lone.start not in day_ends:
                return False  # the tail of some longer number
            cued = lone.start in day_ends or self._cued("time", text, lone)
            return asked or (cued and lone.value.rule == "lone_clock")

        lone = [each for each in candidates if each.value.rule.startswith("lone_") and counts(each)]
        return longest_first(firm + lone)

    def _candidates(self, text: str) -> Iterator[Mention[_Found]]:
        for rule, pattern in self._rules:
            for match in pattern.finditer(text):
                parts = {name: self._value(name, word) for name, word in match.groupdict().items() if word}
                parts["next"] = int(bool(self._cues["next"].search(match[0])))
                parts["this"] = int(bool(self._cues["this"].match(match[0])))
                parts["month_first"] = self._month_first
                start = match.start() + 2 * match[0].startswith(", ")
                yield Mention(start, match.end(), _Found(rule, parts))

    def _value(self, name: str, word: str) -> Any:
        return int(word.replace(" ", "")) if name in _NUMBERS else self._values[name][word.replace(" ", "_")]

    def _cued(self, cue: str, text: str, mention: Mention[_Found]) -> bool:
        found = self._cues[cue].finditer(text, max(0, mention.start - CUE_REACH), mention.start)
        return any(match.end() == mention.start for match in found)

    @staticmethod
    def _days(found: list[_Found], today: date) -> Days:
        named = (MEANINGS[each.rule](each.parts, today) for each in found if each.rule in MEANINGS)
        return tuple(sorted({day for days in named for day in days}))

    def _times(self, text: str, wanted: list[Mention[_Found]], unwanted: list[Mention[_Found]]) -> When:
        found = [each.value for each in wanted]
        periods = [
            each.parts["period"] for each in found if "period" in each.parts and each.rule != "nothing"
        ]
        window: tuple[int, int] | None = (periods[-1][0], periods[-1][1]) if periods else None
        likely = window or self._working_day
        time = None
        for mention in sorted(wanted + unwanted, key=lambda each: each.start):
            rule, parts = mention.value.rule, mention.value.parts
            if rule == "span":
                last = {name.removeprefix("last_"): parts[name] for name in parts if name.startswith("last_")}
                time, window = None, (minutes_of(parts, likely), minutes_of(last, likely))
            elif rule.endswith("clock"):
                at = minutes_of(parts, parts.get("period", likely))
                after, before = self._cued("after", text, mention), self._cued("before", text, mention)
                first, final = window or (0, DAY_MINUTES)
                if after or before:
                    # "Not before ten" is "after ten".
                    time, window = None, (at, final) if after == (mention in wanted) else (first, at)
                elif mention in wanted:
                    time = at
        soonest = any(each.rule == "soonest" for each in found)
        return When(time=time, window=window if time is None else None, soonest=soonest)
