"""The fingerprints of protected works, and the counts of what guards found."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "fingerprints",
        sa.Column("version", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "tallies",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("model", "guard", "cause", "action")),
        sa.Column("answers", sa.BigInteger(), nullable=False),
    )
