import random

import pytest

from brain.contract import Prompt
from policy import limits
from tests.peers import transcript

FAQ = """# Visiting

## Insurance
We accept Delta and Cigna. We do not take Medicaid.

## First visit
Bring these with you:

- a photo ID
- your insurance card

**Do you see children?**
Yes, from age three.

| Treatment | Fee |
|---|---|
| Teeth whitening | $300 |

After a filling, wait two hours before eating. {name} | <b>ask</b> if unsure.
"""


@pytest.mark.parametrize("home_files", [{"knowledge/faq.md": FAQ}])
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("are you open Saturday?", "We're open on Saturday from 9:00 AM to 1:00 PM."),
        ("What about Sundays, are you open?", "We're closed on Sunday."),
        (
            "what are your hours",
            "Monday to Friday from 9:00 AM to 5:00 PM, and Saturday from 9:00 AM to 1:00 PM.",
        ),
        ("where are you", "We're at 12 Maple Street, Springfield."),
        ("how much is a cleaning", "A cleaning is $90."),
        ("what are your prices", "A check-up is $60. A filling is $150. A cleaning is $90."),
        ("how long does a filling take", "A filling takes 60 minutes."),
        ("are you a real person", "not a person"),
        ("Hang on, where can I park?", "Parking is free, behind the building."),
        ("how much is parking", "Parking is free"),
        ("do you take Cigna", "We accept Delta and Cigna. We do not take Medicaid."),
        ("what should I bring", "Bring these with you: a photo ID, your insurance card."),
        ("do you treat kids", "Yes, from age three."),
        ("how much is whitening", "Teeth whitening, $300."),
        ("can I eat after a filling", "before eating. {name} | ask if unsure."),
    ],
)
async def test_answers_come_from_the_settings_and_documents(caller, question, answer):
    assert answer in (await caller.says(question)).text


@pytest.mark.parametrize("home_files", [{"knowledge/faq.md": FAQ}])
@pytest.mark.parametrize(
    "question",
    [
        "how much is a root canal",
        "where is the toilet",
        "does a filling hurt",
        "do you sedate nervous patients",
        "tell me a story",
        "how much is a filling with insurance",
        "how long does a filling last",
    ],
)
async def test_it_never_guesses(caller, question):
    reply = await caller.says(question)
    assert reply.text.endswith(
        (
            "not sure about that. Would you like me to take a message?",
            "price for that. Would you like me to take a message?",
        )
    )


async def test_a_billing_question_changes_the_agent_and_a_booking_changes_back(caller):
    reply = await caller.says("how much is a filling")
    assert [phrase.agent for phrase in reply.phrases[:3]] == ["reception", "billing", "billing"]
    assert reply.agent == "billing"
    reply = await caller.says("I'd like to book one")
    assert (reply.agent, reply.expects) == ("reception", "when")


async def test_it_repeats_itself(caller):
    first = await caller.says("where are you")
    assert await caller.says("could you say that again") == first


async def test_a_greeting_that_was_talked_over_still_discloses(caller):
    caller.heard(0.2)
    assert "automated assistant" in (await caller.says("where are you")).text


async def test_a_message(desk, caller):
    words = "I need to cancel Friday, and how much is a filling?"
    await caller.says("can I leave a message", words, "Jane Doe")
    assert "Jane Doe, on (202) 555-0147" in (await caller.says("202 555 0147")).text
    assert "saved" in (await caller.says("yes")).text
    [message] = await desk.inbox.all()
    assert (message.text, message.name, message.phone, message.urgent) == (
        words,
        "Jane Doe",
        "+12025550147",
        False,
    )


@pytest.mark.parametrize(
    "request_", ["can I speak to a person", "I need to cancel my appointment", "do you do implants"]
)
async def test_what_it_cannot_do_becomes_a_message(desk, caller, request_):
    reply = await caller.says(request_)
    assert reply.text.startswith(("I can't", "I'm not sure"))
    await caller.says("yes please", "Ring me after four.")
    assert [each.text for each in await desk.inbox.all()] == [f"{request_} Ring me after four."]


@pytest.mark.parametrize("at", range(3))
@pytest.mark.parametrize(
    "more", ["it hurts a lot", "also tell her I can come in on Friday for a filling", "but only after 5pm"]
)
async def test_nothing_said_during_a_message_is_dropped(desk, caller, at, more):
    lines = ["Jane Doe", "202 555 0147", "yes"]
    await caller.says("Can someone call me back?", *lines[:at], more, *lines[at:])
    [message] = await desk.inbox.all()
    assert (message.text, message.name) == (f"Can someone call me back? {more}", "Jane Doe")


async def test_an_emergency_stays_one_and_staff_get_the_rest(desk, caller):
    for line in ("my dad is not breathing", "what do I do", "Mary Jones 202 555 0143"):
        assert "911" in (await caller.says(line)).text
    [message] = await desk.inbox.all()
    assert (message.urgent, message.name, message.phone) == (True, "Mary Jones", "+12025550143")


async def test_hanging_up_halfway_through_a_message_loses_none_of_it(desk, ring):
    caller = ring("+16175550182")
    await caller.says("I'd like to leave a message")
    await caller.cut_off("My crown came off and")
    [message] = await desk.inbox.all()
    assert (message.text, message.phone) == ("My crown came off and", "+16175550182")


BOOKING = ["I'd like to book", "a cleaning", "Tuesday", "ten", "Jane Doe", "202 555 0147", "no"]
MESSAGE = ["can I leave a message", "I'll be late", "Jane Doe", "202 555 0147", "yes", "goodbye"]


@pytest.mark.parametrize(
    "before", [lines[:count] for lines in (BOOKING, MESSAGE) for count in range(len(lines) + 1)]
)
async def test_danger_stops_everything_in_every_state(desk, caller, before):
    reply = await caller.says(*before, "Yes, but my husband isn't breathing")
    assert reply.text == "Please hang up and call 911 now. This may be an emergency."
    await caller.says("yes")
    assert await desk.diary.all() == []
    [urgent] = [each for each in await desk.inbox.all() if each.urgent]
    assert urgent.text.startswith("Yes, but my husband isn't breathing")


async def test_prompts_put_the_same_question_again(caller):
    await caller.says("a check-up Tuesday at 10")
    assert (await caller.prompt(Prompt.UNCLEAR)).text == "Sorry, I didn't catch that. What's your full name?"
    assert (await caller.prompt(Prompt.GIVE_UP)).ended


async def test_limits(caller, tmp_path, monkeypatch):
    assert "4,000 characters" in (await caller.commit("word " * 100_000)).text
    monkeypatch.setattr(limits, "TURNS_PER_CONVERSATION", 2)
    assert (await caller.says("hello", "hello", "hello")).ended
    assert max(len(text) for _, text in transcript(tmp_path)) < 200


LINES = [
    *BOOKING,
    *MESSAGE,
    *["yes"] * 6,
    "the second one",
    "later",
    "Sunday",
    "not Tuesday",
    "at 3",
    "555",
    "never mind",
    "how much is it",
    "repeat that",
    "cancel my appointment",
    "actually Friday at 9",
    "he collapsed",
    "zebra",
    "",
    "a filling on Thursday at 11 for Sam Lee, 617 555 0182",
    "a filling on Thursday at 11 for Sam Lee, 617 555 0182",
]


@pytest.mark.parametrize("seed", range(12))
async def test_in_any_conversation_the_diary_changes_only_on_a_yes_to_what_was_heard(desk, ring, seed):
    chance, caller = random.Random(seed), ring()
    for _ in range(120):
        line, asked, before = chance.choice(LINES), caller.last, await desk.diary.all()
        cut_off = chance.random() < 0.15
        if cut_off:
            caller.heard(0.5)
        draft = await caller.draft(line)
        reply = await caller.commit(line)
        assert reply == draft.reply
        assert reply.phrases[-1].ends_sentence
        after = await desk.diary.all()
        if after != before:
            assert (line, cut_off) == ("yes", False)
            assert "Shall I" in asked.text
            for new in set(after) - set(before):
                assert new.status == "cancelled" or f"It's for {new.name}," in asked.text
        elif not cut_off and line != "repeat that":
            assert "You're booked" not in reply.text
