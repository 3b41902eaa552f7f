"""`deskbell explain`: shows how the desk understands sentences."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import click
from pydantic import BaseModel, Field, ValidationError

from brain.contract import Expect
from brain.knowledge import Knowledge
from brain.language.embedding import Embedder
from brain.language.understanding import Understander, Understanding
from deskbell.home import Home
from policy import limits

# The desk's finer distinctions, under the names that scripts rely on.
PUBLIC_INTENTS = {"relay": "message", "existing": "question", "identity": "question", "abilities": "question"}


class Sentence(BaseModel):
    text: str = Field(max_length=limits.TURN_CHARS)
    expects: Expect | None = None
    now: datetime | None = None


def explain(home: Home, lines: Iterable[str]) -> bool:
    """Returns whether every line could be read."""
    practice, embedder = home.settings.practice, Embedder()
    understander = Understander(practice, embedder)
    knowledge = Knowledge(home.documents(), practice, embedder)
    all_read = True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            sentence = Sentence.model_validate_json(line)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            problem = f"line {number}: {' '.join(map(str, error['loc']))} {error['msg']}".replace("  ", " ")
            click.echo(json.dumps({"error": f'{problem}. Write each line like {{"text": "Are you open?"}}'}))
            all_read = False
            continue
        now = sentence.now or datetime.now(practice.zone)
        today = (now.astimezone(practice.zone) if now.tzinfo else now).date()
        heard = understander.understand(sentence.text, sentence.expects or Expect.OPEN, today)
        click.echo(json.dumps(_report(heard, bool(knowledge.answer(heard)))))
    return all_read


def _report(heard: Understanding, in_documents: bool) -> dict[str, Any]:
    when = heard.when
    answerable = in_documents or (heard.topic and not heard.about_something_else)
    intent = (
        heard.intent if heard.is_request and not in_documents else "question" if answerable else heard.intent
    )
    return {
        "intent": PUBLIC_INTENTS.get(intent or "", intent),
        "topic": "document" if in_documents else heard.topic if answerable else None,
        "answer": heard.answer,
        "service": heard.services[0].name if len(heard.services) == 1 else None,
        "date": when.days[0].isoformat() if len(when.days) == 1 else None,
        "days": [day.isoformat() for day in when.days],
        "time": None if when.time is None else _clock(when.time),
        "between": when.window and [_clock(minutes) for minutes in when.window],
        "name": heard.name and heard.name.text,
        "phone": heard.phone.number,
        "urgent": heard.urgent,
    }


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
