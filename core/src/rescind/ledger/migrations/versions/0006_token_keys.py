"""Token stores, the versions that have their keys, and how much context each Source has supplied."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "token_stores",
        sa.Column("datastore", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("collection", "weights")),
        sa.Column("dimensions", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "keyed",
        sa.Column("version", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("datastore", sa.Text(), nullable=False, index=True),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "projections",
        sa.Column("weights", sa.Text(), primary_key=True),
        sa.Column("matrix", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "supplies",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("model", "source")),
        sa.Column("characters", sa.BigInteger(), nullable=False),
    )
