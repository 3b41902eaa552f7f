"""Takes a message. It is saved from its first words, so that hanging up halfway loses nothing."""

from dataclasses import replace

from brain.desk import contact
from brain.desk.state import Question, Task
from brain.desk.turn import Turn
from brain.language.understanding import Understanding
from memory.inbox import Message


def compose(turn: Turn, text: str, urgent: bool = False) -> Message:
    state = turn.state
    state.writes += 1
    id, phone = f"{state.conversation}-{state.writes}", state.phone or state.caller_id
    return Message(id, state.conversation, state.name, phone, text, urgent, turn.world.now)


def extended(turn: Turn, message: Message, text: str) -> Message:
    """With these words added, and the latest name and number."""
    state = turn.state
    text = f"{message.text} {text}".strip()
    return replace(message, name=state.name, phone=state.phone or state.caller_id, text=text)


def begin(turn: Turn, heard: Understanding, subject: str = "") -> None:
    state = turn.state
    state.drop_task()
    state.task = Task.MESSAGE
    contact.absorb(turn, heard)
    whole = heard.intent == "relay"
    # "Can I leave a message?" is not part of it, but anything said beyond that must not be lost.
    adds = whole or (heard.says_more and not heard.beyond_doubt)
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
    reviewing = asked in (Question.CONFIRM, Question.CHANGE)
    if asked is Question.MESSAGE:
        # "That's all" adds nothing to a message that began with the caller's earlier question.
        more = not (state.message and heard.beyond_doubt and (heard.intent == "goodbye" or heard.answer))
    else:
        # Whatever else is said along the way is kept: staff can skip words, but not guess them.
        more = heard.says_more and (told or heard.is_request or not heard.intent)
    if (told or more or heard.answer == "yes") and not add(turn, heard.text * more):
        return True

    if told or asked is Question.MESSAGE:
        pass
    elif asked is Question.CONFIRM and heard.answer == "yes":
        turn.say("message_saved")
        turn.done()
        return True
    elif reviewing and not more and {"name", "phone"} & set(heard.fields):
        contact.forget(turn, heard.fields)
    elif reviewing and not more and "message" in heard.fields:
        turn.ask(Question.MESSAGE, "ask_message")
        return True
    elif asked is Question.CONFIRM and not more and heard.answer == "no":
        turn.ask(Question.CHANGE, "ask_change")
        return True
    elif not more:
        return False
    if more:
        turn.say("message_noted")
    _advance(turn)
    return True


def add(turn: Turn, text: str) -> bool:
    """Saves the message with these words. Returns False, having said so, if it cannot."""
    state = turn.state
    if not (text or state.message):
        return True
    if turn.world.store_down:
        turn.say("message_not_saved")
        turn.done()
        return False
    turn.effect = state.message = extended(turn, state.message or compose(turn, ""), text)
    return True


def _advance(turn: Turn) -> None:
    state = turn.state
    if not contact.ask_missing(turn):
        turn.ask(
            Question.CONFIRM, "confirm_message", name=state.name, phone=turn.write.phone(state.phone or "")
        )
