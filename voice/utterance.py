"""Collects the audio of one turn, in pieces that Whisper can take."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from voice.audio import Samples
from voice.vad import FRAME_S, frame_length

LEAD_FRAMES = 10  # a soft first consonant comes before the VAD notices, and Whisper needs a run-up
PAUSE_FRAMES = 6  # with the lead, a pause is kept as half a second at most
# A long turn is recognised piece by piece, so that the wait at its end does not grow with it.
RIPE_S = 10
LONGEST_S = 28  # Whisper's window is 30


@dataclass(frozen=True)
class Speech:
    samples: Samples
    rate: int
    confidence: float  # the VAD's, at its highest


class Utterance:
    def __init__(self, rate: int) -> None:
        self._lead: deque[Samples] = deque(
            [np.zeros(frame_length(rate), np.float32)] * LEAD_FRAMES, LEAD_FRAMES
        )
        self._frames: list[Samples] = []
        self._rate = rate
        self._quiet = 0
        self._confidence = 0.0

    def add(self, frame: Samples, speech: bool, confidence: float) -> None:
        self._quiet = 0 if speech else self._quiet + 1
        if speech:
            self._frames += [*self._lead, frame]
            self._lead.clear()
            self._confidence = max(self._confidence, confidence)
        elif self._frames and self._quiet <= PAUSE_FRAMES:
            self._frames.append(frame)
        else:
            self._lead.append(frame)

    @property
    def ripe(self) -> bool:
        seconds = len(self._frames) * FRAME_S
        return seconds >= LONGEST_S or (seconds >= RIPE_S and self._quiet >= PAUSE_FRAMES)

    def so_far(self) -> Speech | None:
        return Speech(np.concatenate(self._frames), self._rate, self._confidence) if self._frames else None

    def take(self) -> Speech | None:
        speech = self.so_far()
        self._frames, self._confidence = [], 0
        return speech
