"""Exports and their documents, the fingerprints that outlast an erasure, and audits with their findings."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def _number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), primary_key=True, autoincrement=False)


def _name(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text(), primary_key=True)


def upgrade() -> None:
    op.create_table("exports", _number("id"), sa.Column("record", sa.JSON(), nullable=False))
    op.create_table("exported", _number("version"), _number("export"))
    op.create_table(
        "remnants", _name("tombstone"), _number("version"), sa.Column("sealed", sa.LargeBinary(), nullable=False)
    )
    op.create_table("audits", _name("name"), sa.Column("record", sa.JSON(), nullable=False))
    op.create_table(
        "trials",
        _name("audit"),
        _number("number"),
        sa.Column("place", sa.JSON(), nullable=False),
        sa.Column("outcome", sa.JSON()),
    )
    op.create_table("disclosures", _number("version"), _name("audit"))
    op.create_table(
        "findings",
        _number("id"),
        sa.Column("audit", sa.Text(), nullable=False, index=True),
        sa.Column("provenance", sa.JSON(), nullable=False),
        sa.Column("ring", sa.BigInteger(), index=True),
        *(sa.Column(name, sa.LargeBinary()) for name in ("key", "details")),
    )
    op.create_table("finding_terms", _name("term"), _number("finding"))
