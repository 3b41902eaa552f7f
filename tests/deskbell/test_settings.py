import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskbell.settings import FILENAME, SAMPLE, read_settings
from policy.problem import Problem

CLEAN = (SAMPLE / FILENAME).read_text()


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / FILENAME).write_bytes(text.encode())
        return read_settings(tmp_path / FILENAME)[0]

    return read


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Deskbell", "\ufeff# Deskbell"),
        ("\n", "\r\n"),
        ("monday =", "Monday ="),
        ("[practice.hours]", "[practice.HOURS]"),
        ('"9:00-17:00"', '"9am – 5 P.M."'),
        ('"9:00-17:00"', '["09.00 to 17.00"]'),
        ('"911"', "911"),
        ('"US"', '"us"'),
        ("America/New_York", "america/new york"),
        ('staff = ["dentist"]', 'staff = "dentist"'),
        ("price = 60", 'price = "60.00"'),
        ('"127.0.0.1"', '"localhost"'),
    ],
)
def test_files_as_people_write_them(read, old, new):
    assert old in CLEAN
    assert read(CLEAN.replace(old, new)) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Maple Street Dental"', "“Maple”", r"line 4.*straight quotes"),
        ("minutes = 60", "minuts = 60", r"practice\.services\[2\]\.minuts is not a setting: use minutes"),
        ("minutes = 45", "minutes = 42", r"services\[3\]\.minutes should be a multiple of 5"),
        ('"9:00-13:00"', '"9-1"', r"hours\.saturday .* 24-hour clock"),
        ('"9:00-13:00"', '"1-5pm"', "add am or pm to both"),
        ("friday =", "fri =", r"hours\.fri should be 'monday'"),
        ("America/New_York", "Eastern", "timezone .* like"),
        ("closed = []", 'closed = ["01/02/2027"]', "closed.* year-month-day"),
        ('emergency_number = "911"', "", "emergency_number is missing"),
        ('staff = ["hygienist"]', "", "needs someone to do it"),
        ("port = 8080", "port = 80800", r"web\.port should be less than"),
        (
            '[sip]\nhost = "127.0.0.1"',
            '[sip]\nhost = "0.0.0.0"',
            r"only a trunk may call: add \[sip\.trunk\]",
        ),
        ("[voice]", "[voices]", "voices is not a setting: use voice"),
        ('voice = "en_US-john', 'vioce = "en_US-john', r"agents\.billing\.vioce is not a setting: use voice"),
    ],
)
def test_a_mistake_is_named_with_its_mend(read, old, new, message):
    assert old in CLEAN
    with pytest.raises(Problem, match=message):
        read(CLEAN.replace(old, new))


SETTINGS = [line for line in CLEAN.splitlines() if "=" in line and not line.startswith("#")]
VALUES = [
    '""',
    "0",
    "-1",
    "1e99",
    "nan",
    "true",
    "[]",
    "[[1]]",
    "{}",
    "{a = 1}",
    "2027-01-01",
    '"25:00-26:00"',
    '"../x"',
]


@given(st.sampled_from(SETTINGS), st.sampled_from(VALUES))
def test_any_value_is_taken_or_explained(read, line, value):
    key = line.partition(" =")[0]
    try:
        assert read(CLEAN.replace(line, f"{key} = {value}")).practice.services
    except Problem as problem:
        assert key in str(problem) or "staff" in str(problem)
