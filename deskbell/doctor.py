"""`deskbell doctor`: tries each thing that `serve` needs, and says how to mend what fails."""

import asyncio
from collections.abc import Callable
from pathlib import Path

import click

from brain.documents import SUFFIXES, read_passages
from brain.language.embedding import Embedder
from deskbell.home import Home
from deskbell.speech import load_recogniser, load_voices
from gateways.sip.line import try_trunk
from policy.problem import Problem


def doctor(path: Path) -> bool:
    """Returns whether all is well."""
    try:
        home = Home(path)
    except Problem as problem:
        return _report("settings", False, str(problem))
    settings = home.settings

    def practice() -> str:
        hint = " (the sample; `deskbell init` writes a copy to edit)" * home.is_sample
        return f"{settings.practice.name}, in {path}{hint}"

    def documents() -> str:
        paths = home.documents()
        if others := [str(each) for each in paths if each.suffix.lower() not in SUFFIXES]:
            raise Problem(f"Callers cannot be answered from {', '.join(others)}: save as .md or .txt.")
        return f"{sum(len(read_passages(each)) for each in paths)} passage(s) in {len(paths)} file(s)"

    async def database() -> str:
        async with home.store():
            return str(home.database)

    def understanding() -> str:
        Embedder()
        return "the sentence model loads"

    def voices() -> str:
        load_voices(settings)
        return ", ".join(f"{name}: {agent.voice}" for name, agent in settings.practice.agents.items())

    def web() -> str:
        settings.web.bind().close()
        return f"{settings.web.host}:{settings.web.port} is free"

    checks: dict[str, Callable[[], str]] = {
        "settings": practice,
        "knowledge": documents,
        "database": lambda: asyncio.run(database()),
        "understanding": understanding,
        "recogniser": lambda: f"{settings.voice.whisper}, on {load_recogniser(settings).device}",
        "voices": voices,
        "web port": web,
        "SIP port": lambda: f"{settings.sip.host}:{settings.sip.free_port()} is free",
        "SIP trunk": lambda: asyncio.run(try_trunk(settings.sip)),
    }
    verdicts = []
    for name, check in checks.items():
        try:
            verdicts.append(_report(name, True, check()))
        except Problem as problem:
            verdicts.append(_report(name, False, str(problem)))
    return all(verdicts)


def _report(name: str, well: bool, detail: str) -> bool:
    mark = click.style("ok  ", fg="green") if well else click.style("FAIL", fg="red")
    click.echo(f"{mark}  {name:13}  {detail}")
    return well
