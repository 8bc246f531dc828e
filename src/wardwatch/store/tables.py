"""The store's tables. Any change here needs a migration. Event times are nanoseconds, and `stored` is seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

metadata = MetaData()

devices = Table(
    "devices",
    metadata,
    Column("network", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("document", JSON, nullable=False),
    Column("stored", BigInteger, nullable=False),
)

assets = Table(
    "assets",
    metadata,
    Column("network", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("document", JSON, nullable=False),
)

# An hour that several captures share has one row for each, told apart by the span that it covers.
hourly_totals = Table(
    "hourly_totals",
    metadata,
    Column("network", String, primary_key=True),
    Column("hour", BigInteger, primary_key=True),
    Column("device", String, primary_key=True),
    Column("first", BigInteger, primary_key=True),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("last", "sent", "received", "packets", "flows", "stored")
    ),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", String, primary_key=True),
    Column("network", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("severity", Integer, nullable=False),
    Column("first_seen", BigInteger, nullable=False),
    Column("last_seen", BigInteger, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("document", JSON, nullable=False),
    Column("flows", LargeBinary),  # CSV of the flow schema, compressed with zlib
    Column("stored", BigInteger, nullable=False),
    Index("incidents_by_subject", "network", "kind", "subject"),
)

# Nothing is deleted from here while it has an effect. A verdict has an incident, and a suppression has a scope.
decisions = Table(
    "decisions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("action", String, nullable=False),
    Column("incident", String, ForeignKey("incidents.id", ondelete="CASCADE"), index=True),
    Column("scope", JSON),
    Column("reason", String),
    Column("note", String),
    Column("author", String, nullable=False),
    Column("made", BigInteger, nullable=False),
    Column("expires", BigInteger),
    Column("undone", BigInteger),
    Column("undone_by", String),
    sqlite_autoincrement=True,
)

# Unreviewed alarms that the disk cap forced out.
losses = Table(
    "losses",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("made", BigInteger, nullable=False),
    Column("alarms", Integer, nullable=False),
    Column("last_seen", BigInteger, nullable=False),
)
