"""One SIP call as a Pipecat transport."""

import asyncio
from contextlib import suppress

from baresip import AudioNotActive, AudioRestarted, Call
from pipecat.frames.frames import (
    CancelFrame,
    EndFrame,
    Frame,
    InputAudioRawFrame,
    InterruptionFrame,
    OutputAudioRawFrame,
    StartFrame,
)
from pipecat.processors.frame_processor import FrameDirection
from pipecat.transports.base_input import BaseInputTransport
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import BaseTransport, TransportParams

RATE = 8_000  # G.711
POLL_S = 0.005  # the stack has no callback for audio, and half of this is added to every reply
# Raised while on hold, during a renegotiation and at hang-up. The next attempt finds the new stream.
NO_AUDIO = (AudioNotActive, AudioRestarted)


class SipInput(BaseInputTransport):
    def __init__(self, call: Call, params: TransportParams) -> None:
        super().__init__(params)
        self._call = call
        self._reader: asyncio.Task[None] | None = None

    async def start(self, frame: StartFrame) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)
        self._reader = self.create_task(self._read())

    async def stop(self, frame: EndFrame) -> None:
        await self._stop_reading()
        await super().stop(frame)

    async def cancel(self, frame: CancelFrame) -> None:
        await self._stop_reading()
        await super().cancel(frame)

    async def _stop_reading(self) -> None:
        if self._reader:
            await self.cancel_task(self._reader)

    async def _read(self) -> None:
        while True:
            with suppress(*NO_AUDIO):
                if pcm := self._call.audio.read(RATE):
                    await self.push_audio_frame(InputAudioRawFrame(pcm, RATE, 1))
            await asyncio.sleep(POLL_S)


class SipOutput(BaseOutputTransport):
    """Audio arrives already paced, and the stack's own clock sends it."""

    def __init__(self, call: Call, params: TransportParams) -> None:
        super().__init__(params)
        self._call = call

    async def start(self, frame: StartFrame) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, InterruptionFrame):
            with suppress(*NO_AUDIO):
                self._call.audio.flush_tx()

    async def write_audio_frame(self, frame: OutputAudioRawFrame) -> bool:
        with suppress(*NO_AUDIO):
            return bool(self._call.audio.write(frame.audio))
        return False


class SipTransport(BaseTransport):
    def __init__(self, call: Call, params: TransportParams) -> None:
        super().__init__()
        self._input, self._output = SipInput(call, params), SipOutput(call, params)

    def input(self) -> SipInput:
        return self._input

    def output(self) -> SipOutput:
        return self._output
