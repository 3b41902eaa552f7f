"""Who has the floor. A state machine without I/O: it takes events and the time, and returns actions."""

from dataclasses import dataclass
from enum import Enum, auto
from math import inf

from brain.contract import Ending

ONSET_FRAMES = 2  # one frame is a click; a clipped "yes" has four
DRAFT_AFTER_S = 0.06
# The silence that ends a turn, by what its words say.
HOLD_S = {
    Ending.AT_ONCE: 0.12,
    Ending.COMPLETE: 0.25,
    Ending.LIKELY: 0.33,
    Ending.OPEN: 0.5,
    Ending.UNFINISHED: 1.6,
}
RESUME_AFTER_S = 0.25
RESUME_AFTER_WORD_S = 0.45  # "Yeah, ..." is often the start of more
UNCLEAR_AFTER_S = 0.9
MUMBLE_S = 0.25  # a shorter sound with no words is not worth asking about
MOST_UNCLEAR = 2  # in a row; after that it is a noisy room
CONTINUES_WITHIN_S = 0.6  # speech this soon after a commit began before the caller could react to us
LONGEST_TURN_S = 120
# Silence after which we ask, ask again, and hang up. Some phones send mere silence while on hold.
IDLE_S = (10, 40, 120)
TIME_TO_ANSWER_S = 5  # after any prompt
LONGEST_HOLD_S = 15 * 60  # a held call sends nothing, so a lost hang-up would keep its line for good


class Action(Enum):
    DRAFT = auto()  # recognise the turn so far, draft its reply, and report back
    DROP = auto()  # the caller went on, so that draft is stale
    COMMIT = auto()
    PAUSE = auto()
    DISCARD = auto()  # the sound was no turn; a paused reply goes on
    ASK_AGAIN = auto()
    NUDGE = auto()
    GIVE_UP = auto()
    HANG_UP = auto()


@dataclass(frozen=True)
class Verdict:
    ending: Ending | None  # None: there were no words
    backchannel: bool = False


class Floor:
    def __init__(self, now: float) -> None:
        self.caller_speaks = False
        self.paused = False
        self.continues = False
        self._replying = False
        self._run = 0
        self._turn_began = self._last_speech = now
        self._drafting = False
        self._verdict: Verdict | None = None
        self._committed_at = -inf
        self._idle_since: float | None = None
        self._nudges = self._unclear = 0
        self._quiet_since = now
        self.on_hold = False

    def hear(self, speech: bool, now: float) -> list[Action]:
        """One frame of the caller's audio."""
        self._run = self._run + 1 if speech else 0
        actions = []
        if not self.caller_speaks and self._run >= ONSET_FRAMES:
            self.caller_speaks, self._turn_began = True, now
            self.continues = now - self._committed_at < CONTINUES_WITHIN_S
            if self._replying:
                self.paused = True
                actions.append(Action.PAUSE)
        if speech and self.caller_speaks and now - self._turn_began < LONGEST_TURN_S:
            self._last_speech = now
            if self._drafting:
                self._drafting, self._verdict = False, None
                actions.append(Action.DROP)
        return actions + self.tick(now)

    def drafted(self, verdict: Verdict, now: float) -> list[Action]:
        self._verdict = verdict
        return self.tick(now)

    def replying(self) -> None:
        """A reply that no action of ours asked for: the greeting, or the answer to typed words."""
        self._replying = True
        self.paused = self.caller_speaks
        self._idle_since, self._nudges, self._unclear = None, 0, 0

    def replied(self, now: float) -> None:
        self._replying, self._quiet_since = False, now
        if self._idle_since is None:
            self._idle_since = now

    def hold(self, on: bool, now: float) -> None:
        self.on_hold, self._idle_since, self._quiet_since, self._nudges = on, now, now, 0

    def tick(self, now: float) -> list[Action]:
        """Time alone closes a turn, so one whose packets stop is closed too."""
        if not self.caller_speaks:
            return self._idle(now)
        silence, verdict = now - self._last_speech, self._verdict
        if not self._drafting and silence >= DRAFT_AFTER_S:
            self._drafting = True
            return [Action.DRAFT]
        if verdict is None:
            return []
        if self.paused and (verdict.ending is None or verdict.backchannel):
            wait = RESUME_AFTER_WORD_S if verdict.ending else RESUME_AFTER_S
            return self._close(Action.DISCARD) if silence >= wait else []
        if verdict.ending is None:
            return self._no_words() if silence >= UNCLEAR_AFTER_S else []
        if silence < HOLD_S[verdict.ending]:
            return []
        actions = self._close(Action.COMMIT)
        self._committed_at = now
        self.replying()
        return actions

    def _no_words(self) -> list[Action]:
        if self._last_speech - self._turn_began < MUMBLE_S or self._unclear >= MOST_UNCLEAR:
            return self._close(Action.DISCARD)
        self._unclear += 1
        self._replying = True
        return self._close(Action.DISCARD, Action.ASK_AGAIN)

    def _close(self, *actions: Action) -> list[Action]:
        self.caller_speaks = self.paused = self._drafting = False
        self._verdict, self._run = None, 0
        return list(actions)

    def _idle(self, now: float) -> list[Action]:
        if self.on_hold:
            return [Action.HANG_UP] if now - self._quiet_since > LONGEST_HOLD_S else []
        if self._replying or self._idle_since is None or now - self._quiet_since < TIME_TO_ANSWER_S:
            return []
        if now - self._idle_since < IDLE_S[min(self._nudges, len(IDLE_S) - 1)]:
            return []
        self._nudges += 1
        self._replying = True
        return [Action.NUDGE if self._nudges < len(IDLE_S) else Action.GIVE_UP]
