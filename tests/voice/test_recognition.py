"""The real VADs and Whisper, on synthetic speech and noise."""

import numpy as np
import pytest
from faster_whisper import WhisperModel

from assets import hub
from bench.caller import spoken
from deskbell.settings import VoiceSettings
from policy.patterns import plain
from policy.problem import Problem
from tests.peers import silence, write_wav
from voice.recogniser import Recogniser
from voice.recording import transcribe
from voice.whisper_files import whisper_folder

QUESTION = "What time do you close on Friday?"


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser(whisper_folder(VoiceSettings().whisper), "en")


@pytest.fixture
def hear(recogniser, tmp_path):
    def hear(*parts, rate=8000, engine="silero", by=recogniser):
        path = write_wav(tmp_path / "clip.wav", np.concatenate(parts), rate)
        return plain(transcribe(path, engine, by)).replace(", ", "").strip()

    return hear


@pytest.mark.parametrize(("engine", "rate"), [("silero", 8000), ("silero", 44100), ("webrtc", 8000)])
def test_a_sentence(hear, engine, rate):
    assert (
        hear(spoken(QUESTION, rate), silence(1, rate), rate=rate, engine=engine)
        == "what time do you close on friday"
    )


@pytest.mark.parametrize("words", ["Yes.", "No.", "Thank you."])
def test_a_quiet_word(hear, words):
    assert hear(silence(1), spoken(words) * 0.05, silence(1)) == words.lower().rstrip(".")


@pytest.mark.parametrize("engine", ["silero", "webrtc"])
def test_no_words_are_invented_for_silence_hiss_or_music(hear, engine):
    time = np.arange(24000) / 8000
    hiss = np.random.default_rng(0).normal(0, 0.05, 24000)
    tune = (
        sum(np.sin(2 * np.pi * pitch * time * (1 + (time // 0.5 % 3) / 4)) for pitch in (262, 330, 392)) / 10
    )
    assert [hear(sound, engine=engine) for sound in (silence(3), hiss, tune)] == ["", "", ""]


def test_speech_longer_than_whispers_window(hear):
    days = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"] * 2
    parts = [
        part for day in days for part in (spoken(f"We went to the market on {day} morning."), silence(0.7))
    ]
    assert [word for word in hear(*parts).split() if word.endswith("day")] == [day.lower() for day in days]


def test_a_short_window_that_loops_is_done_again_in_full(hear, recogniser, monkeypatch):
    windows, encode = [], recogniser._encode
    monkeypatch.setattr(
        recogniser, "_encode", lambda audio, window: windows.append(window) or encode(audio, window)
    )
    monkeypatch.setattr(
        recogniser, "_silence", recogniser._silence[:, :0]
    )  # now it cannot tell where to stop
    monkeypatch.setattr("voice.recogniser.SILENCE_S", 0)
    monkeypatch.setattr("voice.recogniser.LEAST_WINDOW_S", 0)
    assert hear(spoken("Thank you.")) == "thank you"
    assert windows[1:] == [30]


def test_a_multilingual_checkpoint_converts_to_a_model_that_stock_faster_whisper_runs(hear):
    converted = whisper_folder("openai/whisper-tiny")
    segments, _ = WhisperModel(str(converted), compute_type="int8").transcribe(spoken(QUESTION, 16000))
    assert "friday" in plain(" ".join(each.text for each in segments))
    assert whisper_folder(str(converted)) == converted
    checkpoint = hub.fetch("openai/whisper-tiny", "model.safetensors").parent
    assert "friday" in hear(spoken(QUESTION), by=Recogniser(whisper_folder(str(checkpoint)), "en"))


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(Problem, match=r"holds no model\.bin"):
        whisper_folder(str(tmp_path))
