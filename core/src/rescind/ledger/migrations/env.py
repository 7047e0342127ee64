"""Alembic's entry point. Migrations run inside the transaction that prepares the ledger."""

from alembic import context

from rescind.ledger.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, transactional_ddl=True)
context.run_migrations()
