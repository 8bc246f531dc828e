"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "devices",
        *_required(sa.String, "network", "id"),
        *_required(sa.JSON, "document"),
        *_required(sa.BigInteger, "stored"),
        sa.PrimaryKeyConstraint("network", "id"),
    )
    op.create_table(
        "assets",
        *_required(sa.String, "network", "key"),
        *_required(sa.JSON, "document"),
        sa.PrimaryKeyConstraint("network", "key"),
    )
    op.create_table(
        "hourly_totals",
        *_required(sa.String, "network", "device"),
        *_required(sa.BigInteger, "hour", "first", "last", "sent", "received", "packets", "flows", "stored"),
        sa.PrimaryKeyConstraint("network", "hour", "device", "first"),
    )
    op.create_table(
        "incidents",
        *_required(sa.String, "id", "network", "kind", "subject"),
        *_required(sa.Integer, "severity", "revision"),
        *_required(sa.BigInteger, "first_seen", "last_seen", "stored"),
        *_required(sa.JSON, "document"),
        sa.Column("flows", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id"),
        sa.Index("incidents_by_subject", "network", "kind", "subject"),
    )
    op.create_table(
        "decisions",
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(sa.String, "action", "author"),
        *_required(sa.BigInteger, "made"),
        sa.Column("incident", sa.String, sa.ForeignKey("incidents.id", ondelete="CASCADE"), index=True),
        sa.Column("scope", sa.JSON),
        *(sa.Column(name, sa.String) for name in ("reason", "note", "undone_by")),
        *(sa.Column(name, sa.BigInteger) for name in ("expires", "undone")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "losses",
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(sa.BigInteger, "made", "last_seen"),
        *_required(sa.Integer, "alarms"),
    )
