"""Decides whether words suggest danger to life."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from policy.patterns import compile_any, plain

LOOK_BACK = 80  # characters before a sign in which a denial of it can start


class Danger(Enum):
    NONE = auto()
    DENIED = auto()  # named only to rule it out ("no chest pain"), or in a harmless sense
    PRESENT = auto()


class RedFlags:
    def __init__(self, wording: Mapping[str, Sequence[str]]) -> None:
        self._signs = compile_any(wording["signs"])
        self._harmless = compile_any(wording["harmless"])
        denial, carrier = (compile_any(wording[key]).pattern for key in ("denials", "denial_carriers"))
        self._denied = re.compile(f"{denial}(?:{carrier})*$")
        self._hesitation = compile_any(f",? {each} ,?" for each in wording["hesitations"])

    def judge(self, text: str) -> Danger:
        words, harmless = self._harmless.subn(", ", self._hesitation.sub("", plain(f"{text},")))
        verdict = Danger.DENIED if harmless else Danger.NONE
        for sign in self._signs.finditer(words):
            if not self._denied.search(words, max(0, sign.start() - LOOK_BACK), sign.start()):
                return Danger.PRESENT
            verdict = Danger.DENIED
        return verdict
