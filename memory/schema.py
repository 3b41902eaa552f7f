"""The tables. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class Instant(TypeDecorator[datetime]):
    """An aware time, stored as UTC, since SQLite keeps no offset."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData()

conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("caller", Text),
    Column("started", Instant, nullable=False),
)

turns = Table(
    "turns",
    metadata,
    Column("conversation", Text, ForeignKey("conversations.id"), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("speaker", Text, nullable=False),  # "caller", or the agent's name
    Column("text", Text, nullable=False),
    Column("at", Instant, nullable=False),
)

bookings = Table(
    "bookings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("conversation", Text, nullable=False),
    Column("service", Text, nullable=False),
    Column("start", Instant, nullable=False, index=True),
    Column("end", Instant, nullable=False),
    Column("staff", Text),
    Column("room", Text),
    Column("name", Text, nullable=False),
    Column("phone", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("created", Instant, nullable=False),
    CheckConstraint("status IN ('booked', 'cancelled')", name="known_status"),
)

# One row for each five minutes that a booking holds a clinician or a room. The primary key is what
# refuses an overlap, and it means the same on every database and at every isolation level.
claims = Table(
    "claims",
    metadata,
    Column("slot", Integer, primary_key=True, autoincrement=False),
    Column("resource", Text, primary_key=True),
    Column("booking", Text, ForeignKey("bookings.id"), nullable=False, index=True),
)

messages = Table(
    "messages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("conversation", Text, nullable=False),
    Column("name", Text),
    Column("phone", Text),
    Column("text", Text, nullable=False),
    Column("urgent", Boolean, nullable=False),
    Column("created", Instant, nullable=False, index=True),
)
