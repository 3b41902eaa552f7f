"""Decides whose turn this is: an emergency, the task in hand, the last question, or a new request."""

from dataclasses import replace

from brain.contract import Prompt
from brain.desk import booking, contact, message, questions
from brain.desk.state import Question, Task
from brain.desk.turn import Turn
from brain.knowledge import Found
from brain.language.understanding import Understanding
from brain.language.when import When

MOST_MISSES = 3
# A caller who talks over one of these still has to hear it.
MUST_BE_HEARD = ("greeting", "emergency", "booked", "cancelled", "not_booked", "message_not_saved")
SMALL_TALK = {"identity": "identity", "abilities": "abilities", "greeting": "hello", "thanks": "welcome"}


def greet(turn: Turn) -> None:
    turn.say("greeting")
    turn.ask(Question.OPEN, "how_can_i_help")
    turn.state.asked = tuple(replace(turn.said[-1], text=text) for text in turn.write.line("go_on"))


def prompt(turn: Turn, why: Prompt) -> None:
    _say_what_was_missed(turn)
    if why is Prompt.GIVE_UP:
        end(turn, "give_up")
    else:
        turn.say("unclear" if why is Prompt.UNCLEAR else "silence")
        turn.ask_again()


def end(turn: Turn, line: str) -> None:
    _abandon(turn)
    turn.say(line)
    turn.state.question, turn.state.ended = Question.OPEN, True


def cut_off(turn: Turn, heard: Understanding) -> None:
    """The audio ended in these words. What is said here is read only by a caller who goes on in text."""
    if heard.urgent:
        return _emergency(turn, heard)
    _say_what_was_missed(turn)
    if turn.state.task is Task.MESSAGE or heard.intent == "relay":
        contact.absorb(turn, heard)
        if not message.add(turn, heard.text):
            return None
    return turn.ask_again()


def hear(turn: Turn, heard: Understanding, found: Found | None) -> None:
    state = turn.state
    if heard.urgent:
        return _emergency(turn, heard)
    if not heard.words:
        return prompt(turn, Prompt.UNCLEAR)
    # While a message is dictated, only an unmistakable "pardon?" or "never mind" is not part of it.
    command = heard.intent if heard.beyond_doubt or state.question is not Question.MESSAGE else None
    if command == "repeat" and not heard.has_details:
        turn.said += state.said
        return None
    _say_what_was_missed(turn)
    state.misses = 0
    if command == "wait" and not (heard.has_details or heard.answer):
        turn.say("take_your_time")
    elif command == "stop" and not heard.has_details and state.question is not Question.CANCEL:
        _stop(turn, heard)
    elif state.task:
        _in_task(turn, heard, found)
    elif not _answer_to_offer(turn, heard):
        _request(turn, heard, found)
    return None


def _emergency(turn: Turn, heard: Understanding) -> None:
    contact.absorb(turn, heard)
    turn.alert = message.compose(turn, heard.text, urgent=True)
    turn.state.drop_task()
    turn.ask(Question.OPEN, "emergency")


def _say_what_was_missed(turn: Turn) -> None:
    for line in MUST_BE_HEARD:
        if turn.heard(line)[:1] == [False]:
            turn.said += [said for said in turn.before.said if said.line == line]


def _abandon(turn: Turn) -> None:
    """Leaves the task in hand, and tells the caller what became of it."""
    if turn.state.task is Task.BOOKING:
        turn.say("kept" if turn.state.moving else "dropped")
    elif turn.state.message:
        turn.say("message_kept")
    turn.state.drop_task()


def _stop(turn: Turn, heard: Understanding) -> None:
    state = turn.state
    if not state.task and state.booked and turn.heard("booked"):
        return booking.ask_cancel(turn, state.booked, heard.text)
    _abandon(turn)
    return turn.done()


def _in_task(turn: Turn, heard: Understanding, found: Found | None) -> None:
    state = turn.state
    in_booking = state.task is Task.BOOKING
    dictating = state.question is Question.MESSAGE
    asks = not dictating and (heard.topic or found or (heard.foreign and in_booking))
    confirms = state.question is Question.CONFIRM and heard.answer == "yes"
    leaving = ("cancel", "human", "message", "relay") if in_booking else ("book",)
    if not dictating and not confirms and heard.intent in leaving and not (heard.name or heard.phone.number):
        _abandon(turn)
        return _request(turn, heard, found)

    details = heard
    if asks:
        questions.answer(turn, heard, found)
        turn.hand_to(state.asked[0].agent)
        if heard.intent != "book" and heard.question == heard.text and not confirms:
            # The day in "are you open Saturday?" is not a day to book.
            details = replace(heard, when=When(), services=(), fields=(), pick=None)
    if (booking if in_booking else message).hear(turn, details):
        pass
    elif heard.intent == "goodbye":
        return end(turn, "goodbye")
    elif asks or _small_talk(turn, heard):
        turn.ask_again()
    else:
        state.misses = turn.before.misses + 1
        if state.misses < MOST_MISSES:
            turn.say("unclear")
            turn.ask_again()
    if state.misses >= MOST_MISSES:
        turn.said.clear()
        turn.say("stuck")
        _abandon(turn)
        state.misses = 0
        return turn.offer_message("") if in_booking else turn.done()
    return None


def _answer_to_offer(turn: Turn, heard: Understanding) -> bool:
    """Returns whether the turn answered a yes-or-no question that was put outside any task."""
    state, yes = turn.state, heard.answer == "yes"
    declines = heard.answer == "no" and not (heard.has_details or heard.topic or heard.is_request)
    if state.question is Question.OFFER_MESSAGE and (yes or heard.intent in ("message", "relay")):
        message.begin(turn, heard, state.subject)
    elif state.question is Question.CANCEL and state.booked and yes:
        booking.cancel(turn, state.booked)
    elif state.question is Question.CANCEL and declines:
        turn.say("kept")
        turn.offer_message(state.subject)
    elif state.question is Question.OFFER_MESSAGE and declines and heard.intent != "goodbye":
        turn.done()
    elif state.question is Question.ANYTHING_ELSE and declines and not heard.second_thoughts:
        end(turn, "goodbye")
    else:
        return False
    return True


def _request(turn: Turn, heard: Understanding, found: Found | None) -> None:
    state, intent = turn.state, None if found else heard.intent
    asks = bool(heard.topic or found)
    amends = heard.second_thoughts and (heard.has_details or heard.fields) and not asks
    if state.booked and (intent == "reschedule" or (amends and intent in (None, "book", "stop", "wait"))):
        booking.reopen(turn, heard, state.booked)
    elif intent == "book" or (heard.bare_details and (heard.when or heard.services) and not asks):
        if heard.topic:
            questions.answer(turn, heard, found)
        booking.begin(turn, heard)
    elif intent in ("message", "relay"):
        message.begin(turn, heard)
    elif intent == "cancel" and state.booked:
        booking.ask_cancel(turn, state.booked, heard.text)
    elif intent == "existing" and state.booked:
        turn.say("already_booked", name=state.booked.service, **turn.at(state.booked.start))
        turn.done()
    elif intent in ("cancel", "reschedule", "existing", "human"):
        contact.absorb(turn, heard)
        turn.say("no_transfer" if intent == "human" else "cannot_change")
        turn.offer_message(heard.text)
    elif intent == "goodbye":
        end(turn, "goodbye")
    elif not asks and _small_talk(turn, heard):
        contact.absorb(turn, heard)
        turn.ask(
            *((Question.ANYTHING_ELSE, "anything_else") if intent == "thanks" else (Question.OPEN, "go_on"))
        )
    elif not asks and not heard.foreign and (contact.absorb(turn, heard) or heard.only_answers):
        turn.ask(Question.OPEN, "go_on")
    elif questions.answer(turn, heard, found):
        turn.done()
        # "How much is a filling?" then "book one": the service is still in mind.
        state.service = heard.services[0] if len(heard.services) == 1 else None
    else:
        turn.offer_message(heard.text)


def _small_talk(turn: Turn, heard: Understanding) -> bool:
    if line := SMALL_TALK.get(heard.intent or ""):
        turn.say(line)
    return bool(line)
