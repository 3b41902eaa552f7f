"""The listening half of a call: cuts its audio into frames, judges each, and recognises the turn."""

import asyncio
from collections.abc import Iterator, Sequence

from voice.audio import Samples, from_pcm, level
from voice.echo import Echo
from voice.recogniser import Recogniser
from voice.utterance import Utterance
from voice.vad import Engine, Vad, frame_length


class Ear:
    def __init__(self, recogniser: Recogniser, engine: Engine, rate: int) -> None:
        self.echo = Echo()
        self._recogniser = recogniser
        self._rate = rate
        self._vad = Vad(engine, rate)
        self._unframed = b""
        self._utterance = Utterance(rate)
        self._earlier: list[asyncio.Task[str]] = []  # pieces of a long turn

    def frames(self, pcm: bytes) -> Iterator[Samples]:
        size = 2 * frame_length(self._rate)
        self._unframed += pcm
        while len(self._unframed) >= size:
            frame, self._unframed = self._unframed[:size], self._unframed[size:]
            yield from_pcm(frame)

    def is_speech(self, frame: Samples, now: float, in_turn: bool) -> bool:
        own_voice = self.echo.explains(level(frame), now, measure=not in_turn)
        return self._vad.is_speech(frame) and not own_voice

    def keep(self, frame: Samples, speech: bool) -> None:
        self._utterance.add(frame, speech, self._vad.confidence)
        if self._utterance.ripe and (piece := self._utterance.take()):
            self._earlier.append(asyncio.create_task(self._recogniser.recognise(piece)))

    async def words(self, hints: Sequence[str] = ()) -> str:
        """Of the turn so far."""
        latest, earlier = self._utterance.so_far(), list(self._earlier)
        pieces = [await asyncio.shield(piece) for piece in earlier]
        if latest:
            pieces.append(await self._recogniser.recognise(latest, hints))
        return " ".join(filter(None, pieces))

    def next_turn(self) -> None:
        self._utterance.take()
        for piece in self._earlier:
            piece.cancel()
        self._earlier = []
