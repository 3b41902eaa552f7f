"""Rewrites spoken numbers as digits, keeping their groups: "ten thirty" is "10 30", not 40."""

from collections.abc import Mapping
from typing import Any


class Numbers:
    def __init__(self, words: Mapping[str, Any]) -> None:
        self._words = words
        self._cardinals = {word: value for value, word in enumerate(words["units"])} | words["tens"]

    def in_digits(self, text: str) -> str:
        words = self._words
        tokens = text.split()
        suffix = words["ordinal_suffixes"][0]
        out: list[str] = []
        room = 0  # a number below this belongs to the last one: 10 after "twenty", 100 after "hundred"
        for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
            last = out[-1] if out else ""
            value = self._cardinals.get(token, words["ordinals"].get(token))
            if token == words["pronoun"] and last in words["pronoun_after"] and not self._is_number(after):
                value = None
            if token in words["ordinals"] and last in words["articles"]:
                value = None
            if token in words["zeros"] and (last.isdecimal() or self._is_number(after)):
                value = 0
            if token.isdecimal() and before in words["repeats"] and len(token) == 1:
                value = int(token)

            if value is not None and before in words["repeats"]:
                out[-1:] = [str(value)] * words["repeats"][before]
                room = 0
            elif value is not None:
                # In "eight hundred five five five", the first five starts a group of its own.
                joins = 0 < value < room and (room == 10 or value >= 10 or not self._is_number(after))
                out.append(str(value + int(out.pop()) if joins else value))
                room = 10 if token in words["tens"] else 0
                if token in words["ordinals"]:
                    out.append(suffix)
            elif token in words["scales"] and last.isdecimal() and len(last) <= 2:
                room = words["scales"][token]
                out[-1] = str(int(last) * room)
            else:
                out.append(suffix if token in words["ordinal_suffixes"] and last.isdecimal() else token)
                room = 0
        return "".join(f"{token} " for token in out)

    def _is_number(self, token: str) -> bool:
        words = self._words
        return token.isdecimal() or any(
            token in kind for kind in (self._cardinals, words["zeros"], words["repeats"])
        )
