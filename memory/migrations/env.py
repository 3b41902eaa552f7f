"""Alembic's entry point: migrates over the connection that `memory.store` hands it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
