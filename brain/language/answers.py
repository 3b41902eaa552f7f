"""Tells a yes from a no. In doubt it is neither, since a false yes books the wrong thing."""

import re
from typing import Literal

from brain.language.pack import Pack
from policy.patterns import plain

Answer = Literal["yes", "no"]


class AnswerReader:
    def __init__(self, pack: Pack) -> None:
        self._words = pack.patterns("answers")
        self._lead_ins = re.compile(f"(?:{self._words['lead_ins'].pattern}|, )*")
        self._a_yes = f"{pack.words['answers']['plain_yes']} , "

    def read(self, text: str, meaning: str | None, asked: bool, corrects: bool) -> Answer | None:
        """`meaning` is the sentence's label among the intents. `corrects`: it names a day, time or number."""
        words = self._words
        text = words["idioms"].sub(self._a_yes, plain(f"{text},"))
        lead_in = self._lead_ins.match(text)
        opening = 0 if words["yes"].match(text) or not lead_in else lead_in.end()
        if words["doubts"].search(text):
            return (
                "no"
                if words["no"].match(text, opening) and not words["doubts"].match(text, opening)
                else None
            )
        if words["no"].match(text, opening):
            return "no"
        agrees = bool(words["yes"].match(text, opening)) or meaning == "yes"
        if words["negations"].search(text):
            return "no" if asked or meaning in ("yes", "no") else None
        if words["reservations"].search(words["asides"].sub("", text)) or (corrects and not agrees):
            return "no" if asked and corrects else None
        if meaning == "no":
            return None if agrees else "no"
        return "yes" if agrees else None
