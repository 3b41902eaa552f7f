"""Turn-taking and playback, on a simulated clock."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.contract import Ending, Phrase, Reply
from voice.echo import Echo
from voice.playback import CHUNK_S, Playback
from voice.turns import HOLD_S, Action, Floor, Verdict
from voice.vad import FRAME_S

DRAFT_TAKES_S = 0.1


class Line:
    def __init__(self, replying=False):
        self.now, self.floor, self.log = 0.0, Floor(0), []
        self.verdict = self.ready_at = None
        self.floor.replying() if replying else self.floor.replied(0)

    def run(self, seconds, speech):
        """`speech` is None when no packets come."""
        for _ in range(round(seconds / FRAME_S)):
            self.now += FRAME_S
            self.note(self.floor.tick(self.now) if speech is None else self.floor.hear(speech, self.now))
            if self.ready_at and self.now >= self.ready_at:
                self.ready_at = None
                self.note(self.floor.drafted(self.verdict, self.now))
        return self

    def note(self, actions):
        for action in actions:
            self.log.append((self.now, action))
            if action in (Action.DRAFT, Action.DROP):
                self.ready_at = self.now + DRAFT_TAKES_S if action is Action.DRAFT else None

    def says(self, seconds, ending, pause, backchannel=False):
        self.verdict = Verdict(ending, backchannel)
        self.run(seconds, True)
        self.stopped = self.now
        return self.run(pause, False)

    def actions(self):
        return [action.name for _, action in self.log if action not in (Action.DRAFT, Action.DROP)]


@pytest.mark.parametrize("ending", Ending)
def test_the_draft_comes_at_first_silence_and_the_commit_after_the_hold(ending):
    line = Line().says(0.15, ending, 3)
    (drafted, _), (committed, _) = line.log
    assert drafted - line.stopped < 0.07
    assert 0 <= committed - line.stopped - max(HOLD_S[ending], 0.06 + DRAFT_TAKES_S) < 2 * FRAME_S
    assert line.actions() == ["COMMIT"]


def test_a_number_in_three_groups_is_one_turn():
    line = Line().says(0.8, Ending.UNFINISHED, 1.2).says(0.8, Ending.UNFINISHED, 1.2)
    assert line.actions() == []
    assert line.says(1, Ending.COMPLETE, 0.3).actions() == ["COMMIT"]


def test_a_correction_after_a_pause_is_the_same_turn():
    assert Line().says(0.8, Ending.OPEN, 0.4).says(0.8, Ending.OPEN, 1).actions() == ["COMMIT"]


def test_going_on_just_as_we_begin_continues_the_turn():
    assert Line().says(1, Ending.COMPLETE, 0.4).says(1, Ending.COMPLETE, 1).floor.continues
    assert not Line().says(1, Ending.COMPLETE, 2).says(1, Ending.COMPLETE, 1).floor.continues


@pytest.mark.parametrize(("ending", "backchannel"), [(None, False), (Ending.UNFINISHED, True)])
def test_a_cough_or_an_mm_hm_only_pauses_us(ending, backchannel):
    line = Line(replying=True).says(0.3, ending, 0.5, backchannel)
    assert line.actions() == ["PAUSE", "DISCARD"]
    assert not line.floor.paused


def test_a_click_does_nothing_and_words_take_the_floor():
    line = Line(replying=True).says(FRAME_S, None, 1)
    assert line.log == []
    assert line.says(0.6, Ending.COMPLETE, 0.3).actions() == ["PAUSE", "COMMIT"]


def test_a_mumble_is_asked_about_but_a_noisy_room_not_for_ever():
    line = Line()
    for _ in range(5):
        line.says(0.6, None, 1).floor.replied(line.now)
    assert line.actions().count("ASK_AGAIN") == 2


def test_a_turn_closes_when_the_packets_stop_and_when_it_never_would():
    assert Line().says(1, Ending.OPEN, 0).run(1, None).actions() == ["COMMIT"]
    assert Line().says(125, Ending.OPEN, 0).actions()[0] == "COMMIT"


def test_silence_is_nudged_twice_then_ended_but_not_on_hold():
    line = Line()
    line.floor.hold(True, 0)
    assert line.run(300, None).actions() == []
    line.floor.hold(False, line.now)
    for _ in range(121):
        prompts = len(line.actions())
        if len(line.run(1.02, False).actions()) > prompts:
            line.floor.replied(line.now)
        if "GIVE_UP" in line.actions():
            break
    assert line.actions() == ["NUDGE", "NUDGE", "GIVE_UP"]
    assert line.now > 300 + 119


def test_a_hold_does_not_last_for_ever():
    line = Line()
    line.floor.hold(True, 0)
    assert line.run(16 * 60, None).actions()[0] == "HANG_UP"


@given(
    st.lists(
        st.tuples(st.floats(0.03, 1), st.sampled_from([*Ending, None]), st.floats(0, 2), st.booleans()),
        max_size=8,
    ),
    st.booleans(),
)
def test_every_commit_has_a_fresh_draft_and_every_turn_ends(turns, replying):
    line = Line(replying)
    for turn in turns:
        line.says(*turn)
    line.run(2, False)
    steps = [action for _, action in line.log]
    assert all(steps[index - 1] is Action.DRAFT for index, step in enumerate(steps) if step is Action.COMMIT)
    assert not line.floor.caller_speaks
    assert not line.floor.paused


def playback_of(*texts):
    return Playback(Reply(tuple(Phrase(text, text, "desk") for text in texts), "desk"), 8000)


def second():
    return np.ones(7999, np.float32)


def test_a_fixed_phrase_waits_for_the_rest_of_its_sentence():
    playback = playback_of("I have", "ten o'clock.", "Is that good?")
    playback.add(second())
    assert list(playback.due(0)) == []
    playback.add(second())
    sounds = [at for tick in range(300) for _, at in playback.due(tick / 100)]
    assert np.allclose(np.diff(sounds), CHUNK_S)
    assert len(sounds) == 100
    assert not playback.finished(3)


def test_pausing_keeps_the_place_and_loses_no_word():
    playback = playback_of("One.", "Two.")
    playback.add(second())
    playback.add(second())
    for tick in range(151):
        list(playback.due(tick / 100))
    playback.pause(1.5)
    assert playback.progress(9) == pytest.approx(1.5, abs=0.03)
    rest = [at for tick in range(200) for _, at in playback.due(10 + tick / 100)]
    assert 0.5 <= len(rest) * CHUNK_S <= 0.75
    assert playback.finished(12)
    assert playback.progress(12) == 2


@pytest.mark.parametrize(("returns", "caller"), [(0.18, 0.12), (0.0, 0.005)])
def test_echo_is_explained_and_the_caller_is_not(returns, caller):
    """On a line without echo, even a very quiet caller gets through."""
    echo, played = Echo(), np.random.default_rng(0).uniform(0.02, 0.2, 150)
    for step, loudness in enumerate(played):
        echo.played(loudness, step * 0.02)
        if step >= 10 and returns:
            assert echo.explains(played[step - 10] * returns, step * 0.02, measure=True)
        else:
            echo.explains(0, step * 0.02, measure=True)
    assert not echo.explains(caller, 3, measure=True)
