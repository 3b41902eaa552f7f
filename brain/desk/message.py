"""Takes a message. It is saved from its first words, so that hanging up halfway loses nothing."""

from dataclasses import replace

from brain.desk import contact
from brain.desk.state import Question, Task
from brain.desk.turn import Turn
from brain.language.understanding import Understanding
from memory.inbox import Message

MORE_OF_IT_WORDS = 4  # a turn this long that is no name or number is the rest of the message


def compose(turn: Turn, text: str, urgent: bool = False) -> Message:
    state = turn.state
    state.writes += 1
    id, phone = f"{state.conversation}-{state.writes}", state.phone or state.caller_id
    return Message(id, state.conversation, state.name, phone, text, urgent, turn.world.now)


def begin(turn: Turn, heard: Understanding, subject: str = "") -> None:
    state = turn.state
    state.drop_task()
    state.task = Task.MESSAGE
    contact.absorb(turn, heard)
    whole = heard.intent == "relay"
    # "Can I leave a message?" is not part of it, but anything said beyond that must not be lost.
    adds = whole or (not heard.beyond_doubt and len(heard.text.split()) > MORE_OF_IT_WORDS)
    if not add(turn, " ".join(filter(None, (subject, heard.text * adds)))):
        return
    if whole:
        turn.say("message_noted")
        _advance(turn)
    else:
        turn.ask(Question.MESSAGE, "ask_message")


def hear(turn: Turn, heard: Understanding) -> bool:
    """Returns False, having said nothing, if the words do not move the message on."""
    state, asked = turn.state, turn.before.question
    told = contact.absorb(turn, heard)
    long = len(heard.text.split()) > MORE_OF_IT_WORDS
    if asked is Question.MESSAGE:
        # "That's all" adds nothing to a message that began with the caller's earlier question.
        nothing_more = state.message and heard.beyond_doubt and (heard.intent == "goodbye" or heard.answer)
        if not add(turn, "" if nothing_more else heard.text):
            return True
        turn.say("message_noted")
    elif told:
        if not add(turn, ""):
            return True
    elif asked is Question.CONFIRM and heard.answer == "yes":
        if add(turn, ""):
            turn.say("message_saved")
            turn.done()
        return True
    elif asked in (Question.CONFIRM, Question.CHANGE) and {"name", "phone"} & set(heard.fields):
        contact.forget(turn, heard.fields)
    elif asked is Question.CONFIRM and heard.answer == "no":
        turn.ask(Question.CHANGE, "ask_change")
        return True
    elif (
        (long or asked is Question.CHANGE) and not heard.topic and heard.intent in (None, "relay", "message")
    ):
        if not add(turn, heard.text):
            return True
        turn.say("message_noted")
    else:
        return False
    _advance(turn)
    return True


def add(turn: Turn, text: str) -> bool:
    """Saves the message with these words and the latest name and number. Returns False if it cannot."""
    state = turn.state
    if not (text or state.message):
        return True
    if turn.world.store_down:
        turn.say("message_not_saved")
        turn.done()
        return False
    so_far = state.message or compose(turn, "")
    text = f"{so_far.text} {text}".strip()
    turn.effect = state.message = replace(
        so_far, name=state.name, phone=state.phone or state.caller_id, text=text
    )
    return True


def _advance(turn: Turn) -> None:
    state = turn.state
    if not contact.ask_missing(turn):
        turn.ask(
            Question.CONFIRM, "confirm_message", name=state.name, phone=turn.write.phone(state.phone or "")
        )
