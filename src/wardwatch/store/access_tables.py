"""The tables of accounts and of the audit trail. Any change here needs a migration. Times are seconds."""

from sqlalchemy import BigInteger, Column, ForeignKey, Integer, String, Table

from wardwatch.store.tables import metadata

accounts = Table(
    "accounts",
    metadata,
    Column("name", String, primary_key=True),
    Column("role", String, nullable=False),
    Column("password_hash", String, nullable=False),
    Column("made", BigInteger, nullable=False),
)

# Sessions, API tokens and login links. Only the SHA-256 digest of each secret is kept.
credentials = Table(
    "credentials",
    metadata,
    Column("digest", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("account", String, ForeignKey("accounts.name", ondelete="CASCADE"), nullable=False),
    Column("role", String),  # null for the account's own
    Column("label", String),
    Column("made", BigInteger, nullable=False),
    Column("expires", BigInteger, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("made", BigInteger, nullable=False),
    *(Column(name, String, nullable=False) for name in ("actor", "origin", "action", "subject", "detail")),
    sqlite_autoincrement=True,
)
