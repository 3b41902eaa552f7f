"""Opens the database and brings its schema up to date."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Table, event
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from policy.problem import Problem

LOCK_WAIT_MS = 3_000  # a caller is waiting; past this they are told that it failed

StoreError = SQLAlchemyError


def sqlite_url(path: Path) -> URL:
    path.touch(mode=0o600)  # SQLite gives its side files the mode of this one
    return URL.create("sqlite+aiosqlite", database=str(path))


@asynccontextmanager
async def open_store(url: URL | str) -> AsyncIterator[AsyncEngine]:
    # Errors would otherwise quote their parameters, and so put callers' words in the log.
    engine = create_async_engine(url, hide_parameters=True)
    if engine.dialect.name == "sqlite":
        event.listen(engine.sync_engine, "connect", _configure_sqlite)
    try:
        try:
            async with engine.begin() as connection:
                await connection.run_sync(_migrate)
        except DBAPIError as error:
            raise Problem(
                f"Cannot open the database {engine.url.database} ({error.orig}): "
                "close any program that holds it, or restore it from a backup."
            ) from error
        yield engine
    finally:
        await engine.dispose()


async def put(connection: AsyncConnection, table: Table, row: Mapping[str, Any]) -> None:
    """Writes a row whose key only this conversation knows, so that no other writer can race it."""
    same_key = [column == row[column.name] for column in table.primary_key]
    if not (await connection.execute(table.update().where(*same_key).values(row))).rowcount:
        await connection.execute(table.insert().values(row))


def _configure_sqlite(connection: Any, _: Any) -> None:
    cursor = connection.cursor()
    # FULL: what a caller was told is booked must survive a power cut.
    for pragma in (f"busy_timeout={LOCK_WAIT_MS}", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "memory:migrations")
    scripts = ScriptDirectory.from_config(config)
    current = MigrationContext.configure(connection).get_current_revision()
    if current == scripts.get_current_head():
        return
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise Problem("The database was written by a newer Deskbell: upgrade Deskbell to open it.")
    if connection.dialect.name == "sqlite":
        # Makes the migration all or nothing, and makes a second process wait for the first.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    command.upgrade(config, "head")
