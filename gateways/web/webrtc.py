"""A browser's call, on Pipecat's SmallWebRTC transport, with no STUN server or other outside host."""

import asyncio
import re
from ipaddress import IPv4Address

from aioice import ice
from pipecat.transports.smallwebrtc.connection import SmallWebRTCConnection
from pipecat.transports.smallwebrtc.transport import SmallWebRTCTransport

from voice.call import Call
from voice.pipeline import audio_only, run_call

RATE = 16_000
CONNECT_WITHIN_S = 10
_CANDIDATES = re.compile(r"^a=(?:candidate:|end-of-candidates).*\n", re.MULTILINE)


def carry_audio_on(host: IPv4Address) -> None:
    """aioice would listen on every address but loopback, and has no setting for it."""
    if not host.is_unspecified:
        ice.get_host_addresses = lambda use_ipv4, use_ipv6: [str(host)]


class BrowserLine:
    def __init__(self, call: Call) -> None:
        self.call = call
        self._connection = SmallWebRTCConnection(connection_timeout_secs=CONNECT_WITHIN_S)

    async def answer(self, offer: str) -> str:
        # We learn the browser's address from its own checks, so an offer cannot aim us at a third party.
        await self._connection.initialize(_CANDIDATES.sub("", offer), "offer")
        return str(self._connection.pc.localDescription.sdp)

    async def run(self) -> None:
        transport = SmallWebRTCTransport(self._connection, audio_only())
        connected = asyncio.Event()
        transport.add_event_handler("on_client_connected", lambda *_: connected.set())
        transport.add_event_handler("on_client_disconnected", lambda *_: self.call.over.set())
        try:
            await run_call(transport, self.call, connected)
        finally:
            await self.close()

    async def close(self) -> None:
        await self._connection.disconnect()  # type: ignore[no-untyped-call]
