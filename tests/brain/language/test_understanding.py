import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.contract import Expect
from brain.language.pack import load_pack
from brain.language.speech import Reading


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("hi can i get in for a cleaning sometime", "book"),
        ("cleaning tuesday 10am john smith 2025550123", "book"),
        ("I have to cancel tomorrow", "cancel"),
        ("can we move my cleaning to thursday", "reschedule"),
        ("let me speak to somebody", "human"),
        ("can you take a message for me", "message"),
        ("sorry I didn't get that", "repeat"),
        ("ok thanks bye", "goodbye"),
        ("what time do you shut today", "hours"),
        ("how much does a filling cost", "price"),
        ("where exactly is the clinic", "address"),
        ("book me a train to Denver", None),
        ("who painted the Mona Lisa", None),
    ],
)
def test_meaning_of_sentences_that_are_not_among_the_examples(understand, text, meaning):
    heard = understand(text)
    assert (heard.intent or heard.topic) == meaning


@pytest.mark.parametrize(
    ("answer", "texts"),
    [
        (
            "yes",
            ["Yes.", "yeah that's right", "No problem, go ahead", "Sounds perfect", "Um, sure", "Please do"],
        ),
        (
            "no",
            ["No.", "That's not right", "Yes, but make it three", "yeah no", "Absolutely not", "Okay, don't"],
        ),
        (
            None,
            ["I'm not sure", "Maybe", "Yes, if it's with Dr. Lee", "Okay wait", "Right, hold on", "banana"],
        ),
    ],
)
def test_yes_and_no(understand, answer, texts):
    assert {text: understand(text, "yes_no").answer for text in texts} == dict.fromkeys(texts, answer)


@given(
    st.sampled_from(["yes", "okay", "sure", "that's right", ""]),
    st.sampled_from(["no", "that's wrong", "don't book it", "it isn't", "not that day", "cancel it", "wait"]),
    st.sampled_from([", ", " ", ". "]),
    st.booleans(),
)
def test_a_no_anywhere_is_never_a_yes(understand, yes, no, gap, flip):
    assert understand(gap.join([yes, no][:: -1 if flip else 1]), "yes_no").answer != "yes"


@pytest.mark.parametrize(
    ("text", "expects", "name"),
    [
        ("jane doe", "name", "Jane Doe"),
        ("Yes, it's Siobhán O'Brien-Lee, thanks.", "name", "Siobhán O'Brien-Lee"),
        ("Bill Price", "name", "Bill Price"),
        ("April May", "name", "April May"),
        ("Doris Day.", "name", "Doris Day"),
        ("John F. Kennedy", "name", "John F Kennedy"),
        ("Jon Smith, that's S-M-Y-T-H", "name", "Jon Smyth"),
        ("Ann Lee and my number is 202 555 0147", "name", "Ann Lee"),
        ("Hi, this is Ravi Kumar, I'd like a cleaning", "open", "Ravi Kumar"),
        ("book a cleaning for jane doe tomorrow", "open", "Jane Doe"),
        ("I'm looking for a cleaning", "open", None),
        ("a check-up with Dr. Lee for Tuesday", "open", None),
        ("Do you speak Spanish?", "name", None),
        ("Operator", "name", None),
        ("I don't know", "name", None),
    ],
)
def test_names(understand, text, expects, name):
    found = understand(text, expects).name
    assert (found and found.text) == name


@pytest.mark.parametrize(
    ("text", "expects", "number"),
    [
        ("(202) 555-0147", "phone", "+12025550147"),
        ("two oh two, double five five, oh one forty-seven", "phone", "+12025550147"),
        ("one eight hundred five five five zero one nine nine", "phone", "+18005550199"),
        ("for 15, 555, 0199", "phone", "+14155550199"),
        ("202 555 01, sorry, 617 555 0182", "phone", "+16175550182"),
        ("+44 20 7946 0958", "phone", "+442079460958"),
        ("Tuesday at 10, 202.555.0147", "open", "+12025550147"),
        ("call 202-555-0147 at 3", "open", "+12025550147"),
        ("1 202 555 014", "phone", None),
        ("555 0147", "phone", None),
        ("2027-03-02 10:30", "open", None),
    ],
)
def test_phone_numbers(understand, text, expects, number):
    assert understand(text, expects).phone.number == number


DIGITS = "oh one two three four five six seven eight nine".split()  # noqa: SIM905


@given(st.from_regex(r"(202|617|415)[2-9][0-9]{6}", fullmatch=True), st.data())
def test_any_number_dictated_in_any_groups(understand, number, data):
    pieces = [
        data.draw(st.sampled_from([digit, f" {DIGITS[int(digit)]} ", f"{digit}, ", f"{digit} "]))
        for digit in number
    ]
    assert understand("".join(pieces), "phone").phone.number == f"+1{number}"


@given(st.text(max_size=60), st.sampled_from(Expect))
def test_any_text_can_be_understood(understand, text, expects):
    assert understand(text, expects).text == text


@pytest.mark.parametrize(
    ("written", "aloud"),
    [
        (
            "It is $60, or $1,250.50.",
            "It is sixty dollars, or one thousand, two hundred and fifty dollars fifty.",
        ),
        ("Tuesday, March 2 at 9:05 AM", "Tuesday, March second at nine oh five ay em"),
        ("from 12:00 PM to 17:30", "from twelve pee em to seventeen thirty"),
        ("on (202) 555-0147.", "on two zero two, five five five, zero one four seven."),
        ("call 911 now", "call nine one one now"),
        ("Dr. Lee is at 12 Elm Dr. Boston", "Doctor Lee is at 12 Elm Drive Boston"),
        ("[[h@loU]]", "  h@loU  "),
    ],
)
def test_values_are_read_as_a_person_would(written, aloud):
    assert Reading(load_pack("en"), "911").aloud(written) == aloud
