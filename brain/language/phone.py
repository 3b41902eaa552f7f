"""Finds a phone number in normalised text."""

import re
from dataclasses import dataclass, replace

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
        self._sound_alikes = pack.words["numbers"]["sound_alikes"]
        self._small = pack.small | {","}

    def read(self, text: str, asked: bool = False, so_far: str = "") -> Phone:
        """When a number was `asked` for, its digits may be spread over the turn, or over turns."""
        text = self._plus.sub("+ ", text)
        last_try = self._correction.split(text)[-1]
        if asked and (digits := _digits(last_try)):
            if last_try != text:
                # "202 555 0143, sorry, 0144" corrects the last group; anything else starts again.
                *kept, last = _GROUP.findall(text.removesuffix(last_try)) or [""]
                so_far = _digits("".join(kept)) if len(last.strip()) == len(digits) else ""
            misheard = "".join(f"{self._sound_alikes.get(word, word)} " for word in last_try.split())
            if all(word in self._small or not word.isalpha() for word in misheard.split()):
                # Whole; or the rest of it; or the area code that was missing; or "for one five".
                attempts = (digits, so_far + digits, digits + so_far, _digits(misheard))
                if found := [phone for each in attempts if (phone := whole_number(each, self._country))]:
                    return replace(max(found, key=lambda phone: phone.certain), rest=_RUN.sub("", text))
                if not self._within(last_try, whole_runs=True):
                    return Phone(digits=so_far + digits, rest=_RUN.sub("", text) if len(digits) > 2 else text)
        return self._within(text, whole_runs=asked) or Phone(rest=text)

    def _within(self, text: str, whole_runs: bool) -> Phone | None:
        """The last number in the text. A time may run into it: "at 10, 202 555 0123"."""
        for run in reversed(list(_RUN.finditer(text))):
            groups = list(_GROUP.finditer(text, run.start(), run.end()))
            tails = groups[:1] if whole_runs or run[0].startswith("+") else groups[-MOST_DIGITS:][::-1]
            found = []
            for group in tails:
                start, end = group.start(), run.end()
                digits = _digits(text[start:end])
                if FEWEST_DIGITS <= len(digits) <= MOST_DIGITS and (
                    phone := whole_number(digits, self._country)
                ):
                    found.append(Phone(phone.number, phone.certain, rest=f"{text[:start]}, {text[end:]}"))
            if found and not _is_date(run[0]):
                return max(found, key=lambda phone: phone.certain)
        return None


def _digits(text: str) -> str:
    return "".join(_GROUP.findall(text)).replace(" ", "")


def _is_date(run: str) -> bool:
    return bool(re.match(r"(?:19|20)\d\d [/-] \d\d? [/-] \d\d? |\d\d? [/.-] \d\d? [/.-] (?:19|20)\d\d ", run))
