"""`deskbell chat`: a conversation in the terminal."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from math import inf

import click

from brain.contract import Reply
from brain.desk.conversation import DeskConversation
from deskbell.home import Home


def chat(home: Home, as_json: bool, caller: str | None, now: datetime | None) -> None:
    if now and not now.tzinfo:
        now = now.replace(tzinfo=home.settings.practice.zone)
    shift = (now or datetime.now(UTC)) - datetime.now(UTC)
    show = _show_json if as_json else _show_text
    # The loop runs only during a turn, so that Ctrl-C at the prompt has no reading thread to wait for.
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            desk = runner.run(stack.enter_async_context(home.desk(lambda: datetime.now(UTC) + shift)))
            conversation = DeskConversation(desk, "terminal", caller)
            stack.push_async_callback(conversation.close)
            show(conversation.last)
            while not conversation.last.ended:
                if sys.stdin.isatty() and not as_json:
                    click.echo("you: ", nl=False)
                if not (line := sys.stdin.readline()):
                    break
                show(runner.run(conversation.commit(line.strip())))
        finally:
            runner.run(stack.aclose())


def _show_text(reply: Reply) -> None:
    for agent, text in reply.heard_as(inf):
        click.echo(f"{click.style(agent, bold=True)}: {text}")


def _show_json(reply: Reply) -> None:
    fields = {
        "say": reply.text,
        "agent": reply.agent,
        "by": reply.by,
        "expects": reply.expects,
        "ended": reply.ended,
    }
    click.echo(json.dumps(fields))
