"""Rewrites text as a person would read it out: fees, times, dates, phone numbers and titles."""

import re
from collections.abc import Callable

from num2words import num2words

from brain.language.pack import Pack
from policy.patterns import either

PHONE_DIGITS = 7


class Reading:
    def __init__(self, pack: Pack, emergency_number: str) -> None:
        self._code = pack.code
        self._words = words = pack.say["reading"]
        months = either(pack.say["forms"]["months"])
        short = either(words["titles"] | words["abbreviations"])
        rules: list[tuple[str, Callable[[re.Match[str]], str]]] = [
            # Piper would read [[this]] as phonemes.
            (r"[\[\]]", lambda _: " "),
            (
                rf"({either(words['currencies'])}) ?(\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?:\.(\d\d))?",
                self._money,
            ),
            (r"\b(\d\d?)(?::(\d\d))? ?([AP])\.?M\b|\b(\d\d?):(\d\d)\b", self._time),
            (rf"\b({months}) (\d\d?)\b(?:, (\d{{4}})\b)?", self._date),
            (r"\+?\(?\b\d[\d() -]{5,}\d\b", self._phone),
            (rf"(?<![\d,.]){re.escape(emergency_number)}(?!\d)", lambda match: self._digits(match[0])),
            (rf"\b(?-i:({short}))\b(\.(?!$))?(?=( (?-i:[A-Z]))?)", self._abbreviation),
        ]
        self._rules = [(re.compile(pattern, re.IGNORECASE), rewrite) for pattern, rewrite in rules]

    def aloud(self, text: str) -> str:
        for pattern, rewrite in self._rules:
            text = pattern.sub(rewrite, text)
        return text

    def _number(self, digits: str, kind: str = "cardinal") -> str:
        return str(num2words(int(digits.replace(",", "")), lang=self._code, to=kind))

    def _money(self, match: re.Match[str]) -> str:
        unit = self._words["currencies"][match[1]][match[2] != "1"]
        cents = f" {self._number(match[3])}" if match[3] and int(match[3]) else ""
        return f"{self._number(match[2])} {unit}{cents}"

    def _time(self, match: re.Match[str]) -> str:
        hour, minute = match[1] or match[4], match[2] or match[5] or "00"
        parts = [self._number(hour)]
        if int(minute):
            parts += [self._words["leading_zero"]] * (int(minute) < 10) + [self._number(minute)]
        if match[3]:
            parts.append(self._words["halves"][f"{match[3].upper()}M"])
        elif not int(minute):
            parts.append(self._words["zero_minutes"])
        return " ".join(parts)

    def _date(self, match: re.Match[str]) -> str:
        year = f", {self._number(match[3], 'year')}" if match[3] else ""
        return f"{match[1]} {self._number(match[2], 'ordinal')}{year}"

    def _phone(self, match: re.Match[str]) -> str:
        return self._digits(match[0]) if sum(map(str.isdecimal, match[0])) >= PHONE_DIGITS else match[0]

    def _digits(self, number: str) -> str:
        groups = (" ".join(map(self._number, group)) for group in re.findall(r"\d+", number))
        return f"{self._words['plus']} " * number.startswith("+") + ", ".join(groups)

    def _abbreviation(self, match: re.Match[str]) -> str:
        titles, others = self._words["titles"], self._words["abbreviations"]
        after_name = re.search(r"\d+ (?:[A-Z]\w+ )+$", match.string[: match.start()])  # "12 Elm St. Boston"
        return str((others | titles if match[3] and not after_name else titles | others)[match[1]])
