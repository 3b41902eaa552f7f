"""The web gateway: the page, its socket, and the health check."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from html import escape
from string import Template
from time import monotonic
from typing import Literal
from urllib.parse import urlsplit

from fastapi import FastAPI, WebSocket, WebSocketDisconnect, status
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ValidationError

from assets import ASSETS
from brain.contract import Answerer
from gateways.web.settings import WebSettings
from gateways.web.visit import Visit
from gateways.web.webrtc import carry_audio_on
from policy import limits
from voice.call import Models

WAIT_FOR_RETURN_S = 120
IDLE_S = 30 * 60
CONTENT_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class FromPage(BaseModel):
    kind: Literal["say", "call", "hang_up"]
    text: str = ""
    sdp: str = ""


class Visits:
    """Everyone who has the page open, or had until a moment ago."""

    def __init__(self, answerer: Answerer, models: Models) -> None:
        self._answerer = answerer
        self._models = models
        self._present: set[Visit] = set()
        self._away: dict[str, tuple[Visit, asyncio.Task[None]]] = {}

    async def attend(self, socket: WebSocket, token: str) -> None:
        if token in self._away:
            visit, expiry = self._away.pop(token)
            expiry.cancel()
        elif len(self._present) < limits.CHATS_AT_ONCE:
            visit = Visit(self._answerer("web", None), self._models)
        else:
            return await socket.close(status.WS_1013_TRY_AGAIN_LATER)
        self._present.add(visit)
        visit.post("ready")
        sending = asyncio.create_task(_send(socket, visit))
        try:
            with suppress(WebSocketDisconnect):
                await socket.close(await self._receive(socket, visit))
        finally:
            sending.cancel()
            self._present.discard(visit)
            # With the room full, those who left are not waited for.
            wait = WAIT_FOR_RETURN_S if len(self._away) < limits.CHATS_AT_ONCE else 0
            self._away[visit.token] = visit, asyncio.create_task(self._expire(visit, wait))
        return None

    async def close(self) -> None:
        visits = [*self._present]
        for visit, expiry in self._away.values():
            expiry.cancel()
            visits.append(visit)
        await asyncio.gather(*(visit.close() for visit in visits))

    async def _receive(self, socket: WebSocket, visit: Visit) -> int:
        """Returns the code to close the socket with."""
        recent: deque[float] = deque(maxlen=limits.PAGE_MESSAGES_PER_SECOND)
        while True:
            try:
                async with asyncio.timeout(IDLE_S):
                    message = FromPage.model_validate_json(await socket.receive_text())
            except TimeoutError:
                if visit.on_call:
                    continue
                return status.WS_1000_NORMAL_CLOSURE
            except (ValidationError, KeyError):  # KeyError: a binary frame
                return status.WS_1003_UNSUPPORTED_DATA
            if len(recent) == recent.maxlen:
                await asyncio.sleep(recent[0] + 1 - monotonic())
            recent.append(monotonic())
            if message.kind == "say":
                await visit.say(message.text)
            elif message.kind == "hang_up":
                await visit.hang_up()
            elif sum(each.on_call for each in self._present) < limits.CALLS_AT_ONCE:
                await visit.call(message.sdp)
            else:
                visit.post("busy")

    async def _expire(self, visit: Visit, wait: float) -> None:
        await visit.hang_up()
        await asyncio.sleep(wait)
        del self._away[visit.token]
        await visit.close()


async def _send(socket: WebSocket, visit: Visit) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        while True:
            await socket.send_json(await visit.next_message())


def build_app(
    settings: WebSettings, title: str, emergency: str, answerer: Answerer, models: Models
) -> FastAPI:
    visits = Visits(answerer, models)
    template = Template((ASSETS / "web" / "page.html").read_text("utf-8"))
    page = template.substitute(title=escape(title), emergency=escape(emergency))
    carry_audio_on(settings.host)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await visits.close()

    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    if not settings.host.is_unspecified:
        # Stops another site from reaching us by pointing its own name at our address.
        app.add_middleware(
            TrustedHostMiddleware, allowed_hosts=["localhost", str(settings.host), *settings.names]
        )
    app.mount("/static", StaticFiles(directory=ASSETS / "web" / "static"))

    @app.get("/")
    async def call_page() -> HTMLResponse:
        return HTMLResponse(page, headers=HEADERS)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.websocket("/talk")
    async def talk(socket: WebSocket, visit: str = "") -> None:
        origin = socket.headers.get("origin")
        if origin and urlsplit(origin).netloc not in (socket.headers.get("host"), *settings.names):
            return await socket.close(status.WS_1008_POLICY_VIOLATION)
        await socket.accept()
        return await visits.attend(socket, visit)

    return app
