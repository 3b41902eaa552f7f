"""One conversation with the desk: the shell that gives the dialogue its reads and runs its writes."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import replace
from datetime import datetime, time, timedelta
from math import inf
from typing import Any, TypeVar
from uuid import uuid4

from brain.contract import Draft, Prompt, Reply
from brain.desk import dialogue
from brain.desk.desk import Desk
from brain.desk.ending import ending_of, is_garbled_number, is_no_interruption
from brain.desk.state import State
from brain.desk.turn import Book, Cancel, Turn, World
from brain.language.phone import whole_number
from memory.diary import Taken
from memory.inbox import Message
from memory.store import StoreError
from memory.transcript import Transcript
from policy import limits

log = logging.getLogger(__name__)
T = TypeVar("T")
Step = Callable[[Turn], None]

RECORD_WAIT_S = 0.25  # a slow disk may delay the transcript, but not the reply to an emergency
RACES = 4  # times that a booking may lose its slot to another caller before we stop trying


class DeskConversation:
    def __init__(self, desk: Desk, channel: str, caller: str | None = None) -> None:
        self._desk = desk
        practice = desk.practice
        number = whole_number(caller, practice.country) if caller else None
        self._state = State(uuid4().hex, practice.agent_for(None), number.number if number else None)
        self._transcript = Transcript(desk.engine, self._state.conversation, channel, caller, desk.now())
        self._one_at_a_time = asyncio.Lock()
        self._running: set[asyncio.Task[Any]] = set()
        self._turns = 0
        self._progress = inf
        self._lines: list[int] = []  # where the latest reply is in the transcript
        # The latest turn and how things stood before it, for as long as it can still be continued.
        self._continuable: tuple[str, State, float] | None = None
        greeting = Turn(practice, desk.writer, self._state, World(desk.now(), inf))
        dialogue.greet(greeting)
        self.last = self._adopt(greeting)

    async def draft(self, text: str, *, continues: bool = False) -> Draft:
        _, state, world = joined = self._starting_point(text, continues)
        heard, found = await asyncio.to_thread(self._desk.understand, joined[0], state, world.now.date())
        turn = await self._decide(lambda turn: dialogue.hear(turn, heard, found), state, world)
        again = self._desk.number_in_words if is_garbled_number(heard, state.expects) else ()
        return Draft(
            self._reply(turn), ending_of(heard, state.expects, bool(found)), is_no_interruption(heard), again
        )

    async def commit(self, text: str, *, continues: bool = False) -> Reply:
        return await asyncio.shield(self._start(self._commit(text, continues)))

    def heard(self, progress: float) -> None:
        self._progress = progress

    async def prompt(self, why: Prompt) -> Reply:
        async with self._one_at_a_time:
            world = World(self._desk.now(), self._progress)
            return await self._take(lambda turn: dialogue.prompt(turn, why), self._state, world, "")

    async def cut_off(self, words: str) -> None:
        await asyncio.shield(self._start(self._cut_off(words)))

    async def close(self) -> None:
        while self._running:
            await asyncio.wait(self._running)
        if self._turns:  # a page that was only looked at leaves no record
            self._amend_to_what_was_heard()
            await self._transcript.save()

    async def _cut_off(self, words: str) -> None:
        async with self._one_at_a_time:
            words, state, world = self._starting_point(words, continues=False)
            heard, _ = await asyncio.to_thread(self._desk.understand, words, state, world.now.date())
            await self._take(lambda turn: dialogue.cut_off(turn, heard), state, world, words)

    async def _commit(self, text: str, continues: bool) -> Reply:
        async with self._one_at_a_time:
            if len(text) > limits.TURN_CHARS:
                # Not a turn: the question stands, and so does what was heard of it.
                lines = self._desk.writer.line("too_long", limit=f"{limits.TURN_CHARS:,}")
                return replace(
                    self.last, phrases=tuple(self._desk.phrase(each, self.last.agent) for each in lines)
                )
            whole, state, world = self._starting_point(text, continues)
            heard, found = await asyncio.to_thread(self._desk.understand, whole, state, world.now.date())

            def step(turn: Turn) -> None:
                if self._turns >= limits.TURNS_PER_CONVERSATION and not heard.urgent:
                    turn.end("too_many_turns")
                else:
                    dialogue.hear(turn, heard, found)

            return await self._take(step, state, world, text, whole)

    def _starting_point(self, text: str, continues: bool) -> tuple[str, State, World]:
        state, progress = self._state, self._progress
        if continues and self._continuable and not self._desk.is_backchannel(text):
            earlier, state, progress = self._continuable
            text = f"{earlier.rstrip('.')}, {text}"
        return text[: limits.TURN_CHARS], state, World(self._desk.now(), progress)

    async def _take(self, step: Step, state: State, world: World, text: str, whole: str = "") -> Reply:
        turn = await self._decide(step, state, world)
        for race in range(RACES + 1):
            try:
                await self._write(turn.effect)
                break
            except (Taken, StoreError) as error:
                down = not isinstance(error, Taken) or race == RACES - 1
                if down:
                    log.error("The store refused a write: %r", error)
                turn = await self._decide(step, state, replace(world, store_down=down))
        self._turns += 1
        self._amend_to_what_was_heard()
        if text:
            self._transcript.add("caller", text, world.now)
        changed_the_world = turn.effect or turn.alert or not whole
        self._continuable = None if changed_the_world else (whole, state, world.progress)
        self.last = self._adopt(turn)
        await asyncio.wait([self._start(self._record(turn.alert))], timeout=RECORD_WAIT_S)
        return self.last

    async def _decide(self, step: Step, state: State, world: World) -> Turn:
        desk = self._desk
        while True:
            turn = Turn(desk.practice, desk.writer, state, world)
            step(turn)
            if not turn.needs:
                return turn
            first, last = (datetime.combine(day, time(), desk.practice.zone) for day in turn.needs)
            own = turn.state.booked.id if turn.state.moving and turn.state.booked else None
            try:
                claims = await desk.diary.claimed(first, last + timedelta(1), ignoring=own)
                world = replace(world, days=turn.needs, claims=frozenset(claims))
            except StoreError as error:
                log.error("The diary could not be read: %r", error)
                world = replace(world, store_down=True)

    async def _write(self, effect: Book | Cancel | Message | None) -> None:
        match effect:
            case Book():
                await self._desk.diary.book(effect.booking, effect.replacing)
            case Cancel():
                await self._desk.diary.cancel(effect.booking)
            case Message():
                await self._desk.inbox.save(effect)

    async def _record(self, alert: Message | None) -> None:
        try:
            await self._write(alert)
        except StoreError as error:
            log.error("An urgent message could not be saved; the transcript holds its words: %r", error)
        await self._transcript.save()

    def _adopt(self, turn: Turn) -> Reply:
        reply = self._reply(turn)
        self._state, self._progress = replace(turn.state, said=tuple(turn.said)), inf
        self._lines = [self._transcript.add(*line, turn.world.now) for line in reply.heard_as(inf)]
        return reply

    def _amend_to_what_was_heard(self) -> None:
        for position, (_, text) in zip(self._lines, self.last.heard_as(self._progress), strict=True):
            self._transcript.amend(position, text)

    def _reply(self, turn: Turn) -> Reply:
        state = turn.state
        phrases = tuple(self._desk.phrase(said.text, said.agent) for said in turn.said)
        return Reply(
            phrases, state.agent, state.expects, self._desk.listen_for.get(state.expects, ()), state.ended
        )

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task
