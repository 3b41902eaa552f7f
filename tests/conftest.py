"""Real models, a real store and a real server. Each test that writes gets a home of its own."""

import os
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, settings

from bench.server import serving
from brain.contract import Expect
from brain.desk.conversation import DeskConversation
from brain.desk.desk import Desk
from brain.language.embedding import Embedder
from brain.language.understanding import Understander
from deskbell.home import Home

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.pop("DESKBELL_HOME", None)

MONDAY_MORNING = datetime(2027, 3, 1, 8, 0, tzinfo=ZoneInfo("America/New_York"))


@pytest.fixture(scope="session")
def embedder():
    return Embedder()


@pytest.fixture(scope="session")
def practice(tmp_path_factory):
    return Home(tmp_path_factory.mktemp("sample")).settings.practice


@pytest.fixture(scope="session")
def understand(practice, embedder):
    understander = Understander(practice, embedder)
    return lambda text, expects="open", today=date(2027, 3, 1): understander.understand(
        text, Expect(expects), today
    )


@pytest.fixture
def home_files():
    """Parametrise this to put files into the home before the desk opens."""
    return {}


@pytest.fixture
async def desk(tmp_path, embedder, home_files):
    for name, text in home_files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    home = Home(tmp_path)
    async with home.store() as engine:
        yield Desk(home.settings.practice, home.documents(), embedder, engine, lambda: MONDAY_MORNING)


class Caller(DeskConversation):
    async def says(self, *lines):
        for line in lines:
            await self.commit(line)
        return self.last


@pytest.fixture
async def ring(desk):
    opened = []

    def ring(number=None):
        opened.append(Caller(desk, "test", number))
        return opened[-1]

    yield ring
    for conversation in opened:
        await conversation.close()


@pytest.fixture
def caller(ring):
    return ring()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home")) as running:
        yield running
