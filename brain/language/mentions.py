"""Of several days, times or services named in one turn, finds which the caller wants."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from brain.language.pack import Pack

T = TypeVar("T")

REFUSAL_REACH = 4  # words between "not" and what it rules out: "I'm not free on Tuesday"


@dataclass(frozen=True)
class Mention(Generic[T]):
    start: int
    end: int
    value: T


def longest_first(candidates: Iterable[Mention[T]]) -> list[Mention[T]]:
    """From left to right, the longest of the candidates that overlap."""
    kept: list[Mention[T]] = []
    for mention in sorted(candidates, key=lambda each: (each.start, -each.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept


class Refusals:
    def __init__(self, pack: Pack) -> None:
        self._patterns = pack.patterns("refusals")

    def refused(self, text: str, mentions: Sequence[Mention[T]]) -> list[bool]:
        """For each mention, whether it is ruled out: "not Tuesday", "Friday won't work"."""
        verdicts: list[bool] = []
        for index, mention in enumerate(mentions):
            gap = text[mentions[index - 1].end if index else 0 : mention.start]
            lead = self._patterns["not_before"].sub("", gap.rpartition(", ")[2])
            lead = "".join(f"{word} " for word in lead.split()[-REFUSAL_REACH:])
            follows_refusal = bool(index and verdicts[-1])
            if follows_refusal and self._patterns["after"].match(gap):
                lead = ""  # those words were about the mention before this one
            verdicts.append(
                bool(
                    self._patterns["before"].search(lead) or self._patterns["after"].match(text, mention.end)
                )
                or (follows_refusal and bool(self._patterns["alternatives"].fullmatch(gap)))
            )
        return verdicts

    def latest(self, text: str, mentions: Sequence[Mention[T]]) -> list[T]:
        """The last mention, since callers correct themselves, with any joined to it by "or"."""
        chosen: list[T] = []
        for index, mention in enumerate(mentions):
            gap = text[mentions[index - 1].end : mention.start] if index else ""
            if not self._patterns["alternatives"].search(gap) or self._patterns["corrections"].search(gap):
                chosen.clear()
            chosen.append(mention.value)
        return chosen
