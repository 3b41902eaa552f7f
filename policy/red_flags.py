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
        self._events, self._past = compile_any(wording["events"]), compile_any(wording["past"])
        self._present, self._asks = compile_any(wording["present"]), compile_any(wording["tags"])
        self._hesitation = compile_any(f",? {each} ,?" for each in wording["hesitations"])

    def judge(self, text: str) -> Danger:
        words, harmless = self._harmless.subn(", ", self._hesitation.sub("", plain(f"{text},")))
        verdict = Danger.DENIED if harmless else Danger.NONE
        for sign in self._signs.finditer(words):
            start, end = words.rfind(",", 0, sign.start()) + 1, words.find(",", sign.end())
            denied = self._denied.search(words, max(0, sign.start() - LOOK_BACK), sign.start())
            # Only a stroke, a seizure or the like can be history: "can't breathe" is always now.
            past = self._events.search(sign[0]) and self._past.search(words, start, end)
            if not ((denied and not self._asks.search(words)) or (past and not self._present.search(words))):
                return Danger.PRESENT
            verdict = Danger.DENIED
        return verdict
