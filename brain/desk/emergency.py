"""Danger to life: stops everything, and keeps to that until the caller says otherwise."""

from dataclasses import replace

from brain.desk import contact, message
from brain.desk.state import Question, Task
from brain.desk.turn import Turn
from brain.language.understanding import Understanding


def raise_alarm(turn: Turn, heard: Understanding) -> None:
    state = turn.state
    contact.absorb(turn, heard)
    if not state.alarm:
        state.interrupted = turn.before
    so_far = state.alarm or message.compose(turn, "", urgent=True)
    turn.alert = state.alarm = message.extended(turn, so_far, heard.text)
    state.drop_task()
    turn.ask(Question.OPEN, "emergency")


def hear(turn: Turn, heard: Understanding) -> bool:
    """The turn after an alarm. Returns False if it is a plain new request, which ends the alarm."""
    state, interrupted = turn.state, turn.state.interrupted
    if heard.denies_danger and interrupted:
        turn.state = replace(interrupted, writes=state.writes, ended=False)
        turn.say("no_emergency")
        turn.ask_again()
        return True
    if heard.topic or heard.intent in ("book", "cancel", "reschedule", "message", "goodbye"):
        state.alarm = state.interrupted = None
        if interrupted and interrupted.task is Task.BOOKING:
            turn.say("dropped")
        return False
    # "What do I do?", or a name and number: the advice is the same, and staff get these words too.
    raise_alarm(turn, heard)
    return True
