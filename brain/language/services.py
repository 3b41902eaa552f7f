"""Finds which of the practice's services a caller names."""

from collections.abc import Iterator, Sequence

from jellyfish import metaphone
from rapidfuzz.distance import OSA

from brain.language.mentions import Mention, Refusals, longest_first
from brain.language.pack import Pack
from brain.practice import Service

MOST_WORDS = 6
TYPO_FROM_LETTERS = 7  # in shorter words, one letter is another word
SOUND_FROM_LETTERS = 3


class ServiceReader:
    def __init__(self, pack: Pack, services: Sequence[Service]) -> None:
        # Without spaces, "check up", "check-up" and "checkup" are one.
        self._by_name = {
            pack.normalise(name).replace(" ", ""): service
            for service in services
            for name in (*service.also_called, service.name)
        }
        self._by_sound = {metaphone(name): service for name, service in self._by_name.items()}
        self._small = pack.small
        self._refusals = Refusals(pack)

    def read(self, text: str, asked: bool = False) -> tuple[Service, ...]:
        """When one was `asked` for, a word that only sounds like it counts: "feeling" for "filling"."""
        mentions = longest_first(self._candidates(text, loosely=False))
        if asked and not mentions:
            mentions = longest_first(self._candidates(text, loosely=True))
        refused = self._refusals.refused(text, mentions)
        wanted = [each for each, no in zip(mentions, refused, strict=True) if not no]
        return tuple(dict.fromkeys(self._refusals.latest(text, wanted)))

    def _candidates(self, text: str, loosely: bool) -> Iterator[Mention[Service]]:
        words = text.split()
        start = 0
        for index, word in enumerate(words):
            for count in range(1, min(2 if loosely else MOST_WORDS, len(words) - index) + 1):
                squeezed = "".join(words[index : index + count])
                exact = self._by_name.get(squeezed) or self._by_name.get(squeezed.removesuffix("s"))
                if service := self._alike(squeezed) if loosely and word not in self._small else exact:
                    yield Mention(start, start + len(squeezed) + count, service)
            start += len(word) + 1

    def _alike(self, word: str) -> Service | None:
        for name, service in self._by_name.items():
            if len(name) >= TYPO_FROM_LETTERS and OSA.distance(word, name, score_cutoff=1) <= 1:
                return service
        sound = metaphone(word)
        return self._by_sound.get(sound) if len(sound) >= SOUND_FROM_LETTERS else None
