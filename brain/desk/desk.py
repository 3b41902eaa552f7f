"""What all of a practice's conversations share: understanding, documents, wording and the store."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from pathlib import Path

from sqlalchemy.ext.asyncio import AsyncEngine

from brain.contract import Phrase
from brain.desk.state import State
from brain.knowledge import Found, Knowledge
from brain.language.embedding import Embedder
from brain.language.pack import load_pack
from brain.language.speech import Reading
from brain.language.understanding import Understander, Understanding
from brain.language.writing import Writer
from brain.practice import Practice
from memory.diary import Diary
from memory.inbox import Inbox


class Desk:
    def __init__(
        self,
        practice: Practice,
        documents: Iterable[Path],
        embedder: Embedder,
        engine: AsyncEngine,
        clock: Callable[[], datetime],
    ) -> None:
        self.practice = practice
        self.engine = engine
        self.diary = Diary(engine)
        self.inbox = Inbox(engine)
        self.writer = Writer(practice)
        self._clock = clock
        self._understander = Understander(practice, embedder)
        self.is_backchannel = self._understander.is_backchannel
        self._knowledge = Knowledge(documents, practice.language, embedder)
        self._reading = Reading(load_pack(practice.language), practice.emergency_number)

    def now(self) -> datetime:
        return self._clock().astimezone(self.practice.zone)

    def understand(self, text: str, state: State, today: date) -> tuple[Understanding, Found | None]:
        """Runs a model, so call it off the event loop."""
        heard = self._understander.understand(text, state.expects, today, state.digits)
        return heard, self._knowledge.answer(heard)

    def phrase(self, text: str, agent: str) -> Phrase:
        return Phrase(text, self._reading.aloud(text), agent)

    def fixed_phrases(self) -> Iterator[Phrase]:
        """What is worth synthesising before the first call."""
        for agent in self.practice.agents:
            for text in self.writer.fixed_phrases():
                yield self.phrase(text, agent)
