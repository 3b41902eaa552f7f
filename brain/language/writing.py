"""Fills the pack's lines with values, and divides them into phrases."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby
from string import Formatter

from brain.language.pack import load_pack
from brain.language.phone import written
from brain.practice import Practice, Service, Span

# Marks the phrase breaks while a line is filled in. Unlike "|", no owner or caller can type it.
BREAK = "\x1f"


class Writer:
    def __init__(self, practice: Practice) -> None:
        say = load_pack(practice.language).say
        self._practice = practice
        self._lines: dict[str, str] = {key: line.replace("|", BREAK) for key, line in say["lines"].items()}
        self._forms = say["forms"]
        self._known = {
            "practice": practice.name,
            "address": practice.address.rstrip("."),
            "emergency": practice.emergency_number,
            "a_services": self.listed([self._a(service) for service in practice.services], "or", " "),
        }

    def line(self, key: str, service: Service | None = None, **values: object) -> list[str]:
        return self._lines[key].format(**self._known, **self._about(service), **values).split(BREAK)

    def phrases_with(self, service: Service | None = None, **values: object) -> Iterator[str]:
        """From all lines, the phrases that these values fill. With no values, those that need none."""
        values |= self._about(service)
        for line in self._lines.values():
            for phrase in line.split(BREAK):
                fields = {field for _, field, _, _ in Formatter().parse(phrase) if field} - set(self._known)
                if fields <= set(values) and bool(fields) == bool(values):
                    yield phrase.format(**self._known, **values)

    def listed(self, items: Sequence[str], joiner: str, gap: str = BREAK) -> str:
        """By default each item is a phrase of its own, so that we know which of them were heard."""
        if len(items) == 1:
            return items[0]
        comma = "," if len(items) > 2 or gap == BREAK else ""
        return f",{gap}".join(items[:-1]) + f"{comma}{gap}{self._forms[joiner]} {items[-1]}"

    def weekday(self, index: int) -> str:
        return str(self._forms["weekdays"][index])

    def day(self, day: date, today: date) -> str:
        form = self._forms["date" if day.year == today.year else "date_with_year"]
        month = self._forms["months"][day.month - 1]
        return str(form.format(weekday=self.weekday(day.weekday()), month=month, day=day.day, year=day.year))

    def time(self, minutes: int) -> str:
        hour, minute = divmod(minutes, 60)
        half = self._forms["halves"][hour % 24 // 12]
        return str(self._forms["time"].format(hour=hour % 12 or 12, minute=minute, half=half))

    def range(self, first: str, last: str) -> str:
        return first if first == last else str(self._forms["range"].format(first, last))

    def spans(self, spans: Sequence[Span]) -> str:
        return self.listed([self.range(self.time(start), self.time(end)) for start, end in spans], "and", " ")

    def week(self) -> str:
        runs = []
        for spans, same in groupby(range(7), key=self._practice.week.__getitem__):
            days = [self.weekday(index) for index in same]
            if spans:
                runs += self.line("hours_run", days=self.range(days[0], days[-1]), spans=self.spans(spans))
        return self.listed(runs, "and")

    def price(self, amount: Decimal) -> str:
        figure = f"{amount:,.2f}".removesuffix(".00")
        currency = self._practice.currency
        return f"{figure} {currency}" if currency.isalpha() else currency + figure

    def phone(self, number: str) -> str:
        return written(number, self._practice.country)

    def _about(self, service: Service | None) -> dict[str, str]:
        if not service:
            return {}
        a_service = self._a(service)
        return {"a_service": a_service, "A_service": a_service[0].upper() + a_service[1:]}

    def _a(self, service: Service) -> str:
        vowel = service.name[0].lower() in self._forms["vowels"]
        return f"{self._forms['article_before_vowel' if vowel else 'article']} {service.name}"
