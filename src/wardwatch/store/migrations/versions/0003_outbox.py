"""What each output has been told, and what it is still owed."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"


def upgrade() -> None:
    op.create_table(
        "outputs",
        sa.Column("key", sa.String, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("examined", "delivered")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("held_until", "booked_until")),
        sa.Column("last_delivered", sa.Double),
        sa.Column("problem", sa.String),
    )
    op.create_table(
        "outbox",
        sa.Column("incident", sa.String, sa.ForeignKey("incidents.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("output", sa.String, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("changed", "priority", "attempts")),
        sa.Column("queued", sa.Double, nullable=False),
        *(sa.Column(name, sa.Double) for name in ("due", "told_at")),
        sa.Column("told", sa.String),
        sa.Index("outbox_by_due", "output", "due"),
    )
