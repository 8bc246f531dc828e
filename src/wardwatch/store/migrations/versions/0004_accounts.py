"""Accounts, their credentials, and the audit trail."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, String

revision, down_revision = "0004", "0003"


def upgrade() -> None:
    op.create_table(
        "accounts",
        Column("name", String, primary_key=True),
        Column("role", String, nullable=False),
        Column("password_hash", String, nullable=False),
        Column("made", BigInteger, nullable=False),
    )
    op.create_table(
        "credentials",
        Column("digest", String, primary_key=True),
        Column("kind", String, nullable=False),
        Column("account", String, ForeignKey("accounts.name", ondelete="CASCADE"), nullable=False),
        Column("role", String),
        Column("label", String),
        Column("made", BigInteger, nullable=False),
        Column("expires", BigInteger, nullable=False),
    )
    op.create_table(
        "audit",
        Column("number", Integer, primary_key=True),
        Column("made", BigInteger, nullable=False),
        *(
            Column(name, String, nullable=False)
            for name in ("actor", "origin", "action", "subject", "detail")
        ),
        sqlite_autoincrement=True,
    )
