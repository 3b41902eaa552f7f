"""Finds a phone number in normalised text."""

import re
from dataclasses import dataclass

import phonenumbers
from phonenumbers import PhoneNumberFormat, ValidationResult

from brain.language.pack import Pack

_RUN = re.compile(r"(?<!\S)(?:\+ )?\d+ (?:(?:[,./-] )?\d+ )*")
_GROUP = re.compile(r"\+ \d+ |\d+ ")
MOST_DIGITS = 17  # fifteen, and a prefix to dial abroad
FEWEST_DIGITS = 6


@dataclass(frozen=True)
class Phone:
    number: str | None = None  # E.164
    certain: bool = False  # it is in a range that exists, so no more digits will come
    digits: str = ""  # what was dictated, while it is not yet a whole number
    rest: str = ""  # the text without it


def whole_number(digits: str, country: str) -> Phone | None:
    try:
        parsed = phonenumbers.parse(digits, country)
    except phonenumbers.NumberParseException:
        return None
    if phonenumbers.is_possible_number_with_reason(parsed) != ValidationResult.IS_POSSIBLE:
        return None
    certain = phonenumbers.is_valid_number(parsed)
    trunk_prefix = phonenumbers.ndd_prefix_for_region(country, True)
    if not certain and trunk_prefix and str(parsed.national_number).startswith(trunk_prefix):
        return None  # "1 202 555 012" has ten digits, but one is still to come
    return Phone(phonenumbers.format_number(parsed, PhoneNumberFormat.E164), certain)


def written(number: str, country: str) -> str:
    parsed = phonenumbers.parse(number)
    at_home = parsed.country_code == phonenumbers.country_code_for_region(country)
    style = PhoneNumberFormat.NATIONAL if at_home else PhoneNumberFormat.INTERNATIONAL
    return phonenumbers.format_number(parsed, style)


class PhoneReader:
    def __init__(self, pack: Pack, country: str) -> None:
        self._country = country
        self._correction = pack.patterns("refusals")["corrections"]
        self._plus = re.compile(rf"(?<!\S){pack.say['reading']['plus']} (?=\d)")
        self._small = pack.small | {","}

    def read(self, text: str, asked: bool = False, so_far: str = "") -> Phone:
        """When a number was `asked` for, its digits may be spread over the turn, or over turns."""
        text = self._plus.sub("+ ", text)
        last_try = self._correction.split(text)[-1]
        if asked and all(word in self._small or not word.isalpha() for word in last_try.split()):
            digits = "".join(_GROUP.findall(last_try)).replace(" ", "")
            joined = digits if last_try != text else so_far + digits
            for attempt in (digits, joined):
                if digits and (found := whole_number(attempt, self._country)):
                    return Phone(found.number, found.certain, rest=_RUN.sub("", text))
            if digits and not self._within(text, whole_runs=True):
                return Phone(digits=joined, rest=text)
        return self._within(text, whole_runs=asked) or Phone(rest=text)

    def _within(self, text: str, whole_runs: bool) -> Phone | None:
        """The last number in the text. A time may run into it: "at 10, 202 555 0123"."""
        for run in reversed(list(_RUN.finditer(text))):
            groups = list(_GROUP.finditer(text, run.start(), run.end()))
            tails = groups[:1] if whole_runs or run[0].startswith("+") else groups[-MOST_DIGITS:][::-1]
            spans = [(group.start(), run.end()) for group in tails]
            found = []
            for start, end in spans:
                digits = re.sub(r"[^\d+]", "", text[start:end])
                if FEWEST_DIGITS <= len(digits) <= MOST_DIGITS and (
                    phone := whole_number(digits, self._country)
                ):
                    found.append(Phone(phone.number, phone.certain, rest=f"{text[:start]}, {text[end:]}"))
            if found and not _is_date(run[0]):
                return max(found, key=lambda phone: phone.certain)
        return None


def _is_date(run: str) -> bool:
    return bool(re.match(r"(?:19|20)\d\d [/-] \d\d? [/-] \d\d? |\d\d? [/.-] \d\d? [/.-] (?:19|20)\d\d ", run))
