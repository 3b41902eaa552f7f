"""The phrases that follow from the settings alone, and so can be synthesised before the first call."""

from collections.abc import Iterator

from brain.language.writing import Writer
from brain.practice import Practice

# A longer menu or a finer grid is synthesised as it is needed, rather than slow the first start.
MOST_SERVICES = 20
MOST_TIMES = 60


def stock_phrases(practice: Practice, write: Writer) -> Iterator[tuple[str, str]]:
    """Each is an agent and their words."""
    for agent in practice.agents:
        yield from ((agent, text) for text in write.phrases_with())
        yield from ((agent, text) for other in practice.agents for text in write.phrases_with(agent=other))
    yield from ((practice.agent_for(None), text) for text in _reception(practice, write))
    for service in practice.services[:MOST_SERVICES]:
        if service.price is not None:
            for text in write.line("price", service, price=write.price(service.price)):
                yield practice.agent_for("price"), text


def _reception(practice: Practice, write: Writer) -> Iterator[str]:
    yield from write.line("hours", list=write.week())
    for index, spans in enumerate(practice.week):
        day = write.weekday(index)
        yield from (
            write.line("open_on", day=day, spans=write.spans(spans))
            if spans
            else write.line("closed_on", day=day)
        )
    for service in practice.services[:MOST_SERVICES]:
        yield from write.phrases_with(service, minutes=service.minutes)
    for minutes in range(*practice.working_day, practice.start_every_minutes)[:MOST_TIMES]:
        time = write.time(minutes)
        yield from write.phrases_with(time=time)
        # As the first, the middle and the last of an offer. The phrase before those is the day's.
        yield from write.line("offer", day="", list=write.listed([time] * 3, "or"))[1:]
