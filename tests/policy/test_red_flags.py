import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.language.pack import load_pack
from policy.patterns import compile_pattern, plain
from policy.red_flags import Danger, RedFlags

judge = RedFlags(load_pack("en").red_flags).judge
DANGERS = [
    "He's not breathing",
    "No, she isn't, um, breathing",
    "I CAN’T BREATHE",
    "I've got a crushing pain in my chest",
    "the bleeding just won't stop",
    "my throat is swelling up",
    "He won't wake up",
    "I think she's having a stroke",
    "my son swallowed too many pills",
    "I want to kill myself",
    "no chest pain, but he has collapsed",
    "This is an emergency",
    "I have never had chest pain like this",
    "I'm not having a stroke, am I",
    "my mouth keeps filling with blood",
]


@pytest.mark.parametrize("text", DANGERS)
def test_danger_is_flagged(text):
    assert judge(text) is Danger.PRESENT


@pytest.mark.parametrize(
    "text",
    [
        "I have no chest pain",
        "I don't have any trouble breathing",
        "I'm dying to get this fixed",
        "I need a crown fitting",
        "I had a stroke five years ago",
        "my son knocked out a tooth",
        "my gums bleed when I floss",
        "I can't wake up that early",
        "I don't need an ambulance",
        "I need an emergency appointment for a chipped tooth",
    ],
)
def test_denials_and_everyday_words_are_not(text):
    assert judge(text) is not Danger.PRESENT


@given(st.text(max_size=40), st.sampled_from(DANGERS), st.text(max_size=40))
def test_no_sentence_beside_it_hides_a_danger(before, danger, after):
    assert judge(f"{before}. {danger}. {after}") is Danger.PRESENT


def test_pattern_notation():
    pattern = compile_pattern("a|b_c the? ... chok* <n>", {"n": r"\d+"})
    assert pattern.search(plain("B c, one two choking 12")) is None  # a gap does not cross a clause
    assert pattern.search(plain("B c the one two choking 12"))["n"] == "12"
    assert pattern.search(plain("ba choking 1")) is None
