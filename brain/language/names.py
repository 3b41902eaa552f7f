"""Finds the caller's name in what they said, as they wrote it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from brain.language.pack import Pack
from policy.patterns import plain

_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*|\d+|[,.;:!?]")
_SPELLED = re.compile(r"(?<![\w'’])[^\W\d_](?:[-.,]? ?(?<![^\W\d_])[^\W\d_](?![\w'’])){2,}")
MOST_WORDS = 5
MOST_LETTERS = 80
LEAD_IN_WORDS = 5


@dataclass(frozen=True)
class Name:
    text: str
    spelled: bool
    sure: bool  # introduced as one, or all that was said when asked


class NameReader:
    def __init__(self, pack: Pack, taken: Collection[str], sounds_like_name: Callable[[str], bool]) -> None:
        """`taken` are words with another meaning at this desk, such as its services."""
        self._lead_ins = {
            kind: re.compile(f"{each.pattern}$") for kind, each in pack.patterns("names").items()
        }
        self._trailers = pack.patterns("names")["trailers"]
        self._titles = pack.words["names"]["titles"]
        self._never = pack.small | set(taken) | {day.lower() for day in pack.say["forms"]["weekdays"]}
        self._numbers = {*pack.words["numbers"]["units"], *pack.words["numbers"]["ordinals"]}
        self._sounds_like_name = sounds_like_name

    def read(self, text: str, asked: bool = False) -> Name | None:
        joined, spelled = _SPELLED.subn(
            lambda letters: f" {re.sub(r'[-., ]', '', letters[0]).lower()} ", text
        )
        words = _WORD.findall(joined)
        keys = [plain(word).strip() or "," for word in words]
        best: tuple[int, list[str]] | None = None
        start = 0
        while start < len(words):
            end = self._end_of_run(words, keys, start, asked)
            if run := [word for word in words[start:end] if word != "."]:
                lead = "".join(f"{key} " for key in keys[max(0, start - LEAD_IN_WORDS) : start])
                alone = lead[-2:] in ("", ", ") and keys[end : end + 1] in ([], [","])
                alone = alone or (len(run) > 1 and "".join(keys[end : end + 1]).isdecimal())  # then a number
                named = self._trailers.match("".join(f"{key} " for key in keys[end : end + LEAD_IN_WORDS]))
                offered = bool(named and len(run) > 1) or (bool(spelled) and run[-1] not in text)
                rank = self._rank(run, lead, alone or bool(named), asked or offered)
                if (
                    rank
                    and best
                    and (asked or offered)
                    and (mended := _mended(best[1], run, bool(spelled), alone))
                ):
                    best = best[0], mended
                elif rank and (not best or rank >= best[0]):
                    best = rank, run
            start = max(end, start + 1)
        if not best:
            return None
        return Name(" ".join(_cased(word) for word in best[1]), bool(spelled), best[0] > 1)

    def _end_of_run(self, words: list[str], keys: list[str], start: int, asked: bool) -> int:
        end = start
        while end < len(words):
            after_short = end > start and (len(keys[end - 1]) == 1 or keys[end - 1] in self._titles)
            # A surname may be a small word ("Doris Day", "Ann Best"); its capital gives it away.
            surname = asked and end == start + 1 and words[end].istitle() and len(words[end]) > 2
            surname = surname and keys[end + 1 : end + 2] in ([], [","]) and "'" not in words[end]
            ordinary = keys[end].replace(" ", "") in self._never or keys[end] in self._numbers
            if not (words[end][0].isalpha() and (surname or not ordinary)) and not (
                words[end] == "." and after_short
            ):
                break
            end += 1
        return end

    def _rank(self, run: list[str], lead: str, alone: bool, asked: bool) -> int:
        """How sure we are that these words are the name; 0 if they are not."""
        name = " ".join(run)
        if len(run) > MOST_WORDS or not 2 <= len(name) <= MOST_LETTERS:
            return 0
        if self._lead_ins["sure"].search(lead):
            return 3
        introduced = bool(self._lead_ins["likely"].search(lead))
        if asked:
            capitals = all(word[0].isupper() for word in run) and bool(lead)
            return 2 if introduced or alone else int(capitals or self._sounds_like_name(name))
        if run[0].lower() in self._titles[-2:]:
            return 0  # "for Dr. Patel" names the clinician
        if introduced and len(run) > 1 and all(word.istitle() for word in run):
            return 2
        return int((introduced or (alone and len(run) > 1)) and self._sounds_like_name(name))


def respelled(known: str, heard: Name) -> str:
    """The name that stands after a correction, which may spell only one of its words."""
    mended = _mended(known.split(), heard.text.lower().split(), heard.spelled, alone=False)
    return " ".join(map(_cased, mended)) if mended else heard.text


def _mended(name: list[str], more: list[str], spelled: bool, alone: bool) -> list[str] | None:
    """ "Jon Smith, S-M-Y-T-H" respells a word, and "Jane, Doe" adds one."""
    if spelled and len(more) == 1 and more[0].islower():
        for index in reversed(range(len(name))):
            if name[index][0].lower() == more[0][0]:
                return [*name[:index], *more, *name[index + 1 :]]
    return name + more if len(name) == len(more) == 1 and name != more and alone else None


def _cased(word: str) -> str:
    return word.title() if word.islower() or word.isupper() else word
