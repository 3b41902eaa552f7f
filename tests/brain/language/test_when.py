from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

from brain.language.pack import load_pack
from brain.language.when import When, WhenReader

PACK = load_pack("en")
READERS = {country: WhenReader(PACK, country, (9 * 60, 17 * 60)) for country in ("US", "GB")}
MONDAY = date(2027, 3, 1)


def read(text, today=MONDAY, asked=False, country="US"):
    return READERS[country].read(PACK.normalise(text), today, asked)


@pytest.mark.parametrize(
    ("text", "day", "time"),
    [
        ("tomorrow at 10", "03-02", "10:00"),
        ("the day after tomorrow", "03-03", None),
        ("Tuesday ten thirty", "03-02", "10:30"),
        ("Monday", "03-08", None),
        ("this Monday", "03-01", None),
        ("next Friday at 3.15 p.m.", "03-12", "15:15"),
        ("a week on Thursday", "03-11", None),
        ("Wednesday next week, half past four", "03-10", "16:30"),
        ("the twelfth at quarter to one", "03-12", "12:45"),
        ("Thurs, March 4th 2027, 14:00", "03-04", "14:00"),
        ("on 11th of next month at noon", "04-11", "12:00"),
        ("in three days at nine oh five", "03-04", "09:05"),
        ("this afternoon at 2", "03-01", "14:00"),
        ("at 8 in the evening", None, "20:00"),
        ("1030 am on 2027-03-05", "03-05", "10:30"),
        ("March 5 at 10", "03-05", "10:00"),
        ("March 5, 10 am", "03-05", "10:00"),
        ("book Tuesday, no, Friday", "03-05", None),
        ("Friday, not Tuesday", "03-05", None),
        ("Tuesday won't work, Thursday at 3 instead of 2 pm", "03-04", "15:00"),
        ("for two thirty on the Wednesday after next", "03-10", "14:30"),
        ("yes, but make it three", None, "15:00"),
    ],
)
def test_days_and_times(text, day, time):
    when = read(text)
    assert [f"{each:%m-%d}" for each in when.days] == [day] * bool(day)
    assert (when.time and f"{when.time // 60:02}:{when.time % 60:02}") == time


@pytest.mark.parametrize(
    ("text", "window"),
    [
        ("after 3", (900, 1440)),
        ("not before ten", (600, 1440)),
        ("between 2 and 4", (840, 960)),
        ("mornings", (0, 715)),
    ],
)
def test_stretches_of_the_day(text, window):
    assert read(text) == When(window=window)


@pytest.mark.parametrize(
    "text",
    [
        "good morning",
        "May I come in",
        "wait a second",
        "for 3 people",
        "my first visit",
        "that one",
        "I have 2 kids",
    ],
)
def test_words_that_only_look_like_times(text):
    assert not read(text, asked=True)


@pytest.mark.parametrize("text", ["February 30", "Tuesday, March 3", "13/13/2027", "the 31st of next month"])
def test_a_date_that_cannot_be_is_not_guessed_at(text):
    assert read(text) == When(impossible=True)


def test_numeric_dates_follow_the_country():
    assert read("3/5").days == (date(2027, 3, 5),)
    assert read("3/5", country="GB").days == (date(2027, 5, 3),)


def test_a_day_ruled_out_stays_out():
    when = read("any morning except Tuesday or Wednesday")
    assert when.not_days == (date(2027, 3, 2), date(2027, 3, 3))
    assert not when.days


@given(
    st.dates(date(2020, 1, 1), date(2060, 1, 1)), st.integers(0, 360), st.integers(0, 287), st.integers(0, 2)
)
def test_any_date_and_time_reads_back(today, ahead, step, style):
    day, (hour, minute) = today + timedelta(ahead), divmod(5 * step, 60)
    half, clock = "am" if hour < 12 else "pm", hour % 12 or 12
    spoken_minute = "" if not minute else f"{'oh ' * (minute < 10)}{num2words(minute)}"
    text = [
        f"{day:%A, %B} {day.day} at {clock}:{minute:02} {half}",
        f"{num2words(clock)} {spoken_minute} {half} on the {num2words(day.day, ordinal=True)} of {day:%B}",
        f"{day} {clock}.{minute:02}{half}",
    ][style]
    assert read(text, today) == When(days=(day,), time=5 * step)


WORDS = "at the of to past half 0 1 12 31 99 2027 th : / - , not next"
WORDS += " may monday week in am oh double hundred twenty first"


@given(
    st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=12),
    st.dates(date(2000, 1, 1), date(2999, 1, 1)),
)
def test_no_words_break_the_grammar(words, today):
    when = read(" ".join(words), today, asked=True)
    assert when.time is None or 0 <= when.time < 1440
    assert not set(when.days) & set(when.not_days)
