"""Adapters' builds, their sealed parts and what each part saw; and which Source was derived from which."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "adapters",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False, index=True),
    )
    op.create_table(
        "runs", sa.Column("adapter", sa.Text(), primary_key=True), sa.Column("record", sa.JSON(), nullable=False)
    )
    op.create_table(
        "parts",
        sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("adapter", sa.Text(), nullable=False, index=True),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("seen", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("ring", sa.BigInteger(), nullable=True, index=True),
        sa.Column("key", sa.LargeBinary(), nullable=True),
    )
    op.create_table(
        "lineage",
        sa.Column("part", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("version", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("loss", sa.Float()),
    )
    op.create_index("ix_lineage_version", "lineage", ["version"])
    op.create_table(
        "declared_lineage",
        sa.Column("part", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("source", sa.Text(), primary_key=True),
    )
    op.create_table(
        "derivations", sa.Column("parent", sa.Text(), primary_key=True), sa.Column("child", sa.Text(), primary_key=True)
    )
