"""Tells a yes from a no. In doubt it is neither, since a false yes books the wrong thing."""

import re
from collections.abc import Callable
from typing import Literal

from brain.language.pack import Pack
from policy.patterns import plain

Answer = Literal["yes", "no"]

# What may follow a yes without taking it back.
AGREEABLE = ("yes", "thanks", "goodbye", "book", "detail")


class AnswerReader:
    def __init__(self, pack: Pack, label: Callable[[str], str | None]) -> None:
        """`label` gives a sentence's place among the pack's intents."""
        self._words = words = pack.patterns("answers")
        self._label = label
        self._lead_ins = re.compile(f"(?:{words['lead_ins'].pattern}|, )*")
        self._agreement = re.compile(f"(?:{words['yes'].pattern}|{words['courtesies'].pattern}|, )*")
        self._only_acknowledges = re.compile(f"(?:{words['acknowledgements'].pattern}|, )*")
        self._a_yes = f"{pack.words['answers']['plain_yes']} , "

    def opens_with_yes(self, text: str) -> bool:
        """Enough for an offer that commits to nothing."""
        return bool(self._words["yes"].match(self._opened(text)))

    def read(self, text: str, meaning: str | None, asked: bool, corrects: bool) -> Answer | None:
        """`meaning` is the whole text's label. `corrects`: it names a day, time or number."""
        words, asks, text = self._words, "?" in text, self._opened(text)
        if words["doubts"].match(text):
            return None
        if words["no"].match(text):
            return "no"
        if words["doubts"].search(text):
            return None
        if words["negations"].search(text):
            return "no" if asked or meaning in ("yes", "no") else None
        opens_with_yes = words["yes"].match(text)
        if words["reservations"].search(words["asides"].sub("", text)) or (corrects and not opens_with_yes):
            return "no" if asked and corrects else None
        if opens_with_yes:
            return "yes" if self._stands(text, asks) else None
        return "yes" if meaning == "yes" else "no" if meaning == "no" else None

    def _opened(self, text: str) -> str:
        text = self._words["idioms"].sub(self._a_yes, plain(f"{text},"))
        return text if self._words["yes"].match(text) else self._lead_ins.sub("", text, count=1)

    def _stands(self, text: str, asks: bool) -> bool:
        """People open with "yeah" and "okay" whatever they go on to say, so the rest decides."""
        rest = self._agreement.sub("", text, count=1)
        if not rest:
            return True
        if self._only_acknowledges.fullmatch(text.removesuffix(rest)):
            return self._label(rest) == "yes"
        return asks or bool(self._words["questions"].match(rest)) or self._label(rest) in AGREEABLE
