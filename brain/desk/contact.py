"""Gets the caller's name and number, for a booking or a message."""

from brain.desk.state import Question
from brain.desk.turn import Turn
from brain.language.names import respelled
from brain.language.understanding import Understanding

# Fewer digits than the first are the start of a number. From the second on, some were misheard.
NEARLY_WHOLE, TOO_MANY = 7, 11


def absorb(turn: Turn, heard: Understanding) -> bool:
    """Returns whether the turn told us anything new."""
    state, asked = turn.state, turn.before.question
    if heard.name:
        state.name = (
            respelled(state.name or "", heard.name) if asked is not Question.NAME else heard.name.text
        )
    if heard.phone.number:
        state.phone, state.digits = heard.phone.number, ""
    elif heard.phone.digits:
        state.phone, state.digits = None, heard.phone.digits
    elif asked is Question.CALLER_ID and heard.answer:
        state.phone = state.caller_id if heard.answer == "yes" else None
        state.caller_id = None
        return True
    before = turn.before
    return (state.name, state.phone, state.digits) != (before.name, before.phone, before.digits)


def forget(turn: Turn, fields: tuple[str, ...]) -> None:
    """The caller says that these are wrong."""
    state = turn.state
    if "name" in fields:
        state.name = None
    if "phone" in fields:
        state.phone = state.caller_id = None


def ask_missing(turn: Turn) -> bool:
    """Returns whether there was anything to ask."""
    state = turn.state
    if not state.name:
        turn.ask(Question.NAME, "ask_name")
    elif state.phone:
        return False
    elif state.digits and len(state.digits) < NEARLY_WHOLE:
        turn.ask(Question.PHONE, "ask_rest_of_phone")
    elif state.digits:
        state.digits = state.digits if len(state.digits) < TOO_MANY else ""
        state.misses = turn.before.misses + 1
        turn.say("bad_phone")
        turn.ask(Question.PHONE, "ask_phone")
    elif state.caller_id:
        turn.ask(Question.CALLER_ID, "use_caller_id")
    else:
        turn.ask(Question.PHONE, "ask_phone")
    return True
