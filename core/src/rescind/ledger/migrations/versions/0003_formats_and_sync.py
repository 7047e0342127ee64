"""Each version's file, own licence and size; what a key may do; and the state of syncs."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("container", "license"):
        op.add_column("versions", sa.Column(name, sa.Text()))
        op.create_index(f"ix_versions_{name}", "versions", [name])
    op.add_column("versions", sa.Column("size", sa.BigInteger()))
    op.add_column("api_keys", sa.Column("terms", sa.JSON()))
    op.create_table(
        "synced",
        sa.Column("container", sa.Text(), primary_key=True),
        sa.Column("source", sa.Text(), nullable=False, index=True),
        sa.Column("stamp", sa.Text()),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "syncs", sa.Column("source", sa.Text(), primary_key=True), sa.Column("record", sa.JSON(), nullable=False)
    )
