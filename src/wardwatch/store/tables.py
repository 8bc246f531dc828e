"""The store's tables. Any change here needs a migration. Event times are nanoseconds, and `stored` is seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

metadata = MetaData()


def _of_device() -> tuple[Column[str], Column[str], ForeignKeyConstraint]:
    return (
        Column("network", String, primary_key=True),
        Column("device", String, primary_key=True),
        ForeignKeyConstraint(["network", "device"], ["devices.network", "devices.id"], ondelete="CASCADE"),
    )


def _of_incident() -> Column[str]:
    return Column("incident", String, ForeignKey("incidents.id", ondelete="CASCADE"), primary_key=True)


counters = Table(
    "counters",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

devices = Table(
    "devices",
    metadata,
    Column("network", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("document", JSON, nullable=False),
    Column("stored", BigInteger, nullable=False),
    Index("devices_by_age", "stored"),
)

# This and the next two are worked out from a device's document and asset, so that no search reads documents.
device_headings = Table(
    "device_headings",
    metadata,
    *_of_device(),
    *(Column(name, String, nullable=False) for name in ("address_order", "role", "words")),
    Column("name", String),
    Column("location", String),
    Column("criticality", Integer, nullable=False),  # from 1 for low; 0 if none is given
    Column("last_seen", BigInteger, nullable=False),
)

device_addresses = Table(
    "device_addresses",
    metadata,
    *_of_device(),
    Column("address", String, primary_key=True),
    Column("is_latest", Boolean, nullable=False),
    Index("devices_by_address", "network", "address", "is_latest", "device"),
)

device_links = Table(
    "device_links",
    metadata,
    *_of_device(),
    Column("peer", String, primary_key=True),  # an address, or empty for all those on the internet
    Column("service", String, primary_key=True),
    Column("outgoing", Boolean, primary_key=True),
    Column("role", String, nullable=False),
    Column("peer_role", String, nullable=False),
    Index("links_by_peer", "network", "peer", "peer_role"),
    Index("links_by_role", "network", "role", "peer_role", "service", "outgoing"),
)

assets = Table(
    "assets",
    metadata,
    Column("network", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("document", JSON, nullable=False),
)

# What a person has said of a device. It outranks the asset list, and outlives the device's own row.
device_edits = Table(
    "device_edits",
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
    Index("totals_by_device", "network", "device", "hour"),
    Index("totals_by_age", "stored"),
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
    Column("flows", LargeBinary),  # see `samples.py`
    Column("stored", BigInteger, nullable=False),
    Column("changed", BigInteger, nullable=False),  # each revision takes the store's next number
    Column("event", String, nullable=False),  # what made the latest revision
    Column("status", String, nullable=False),
    Column("reason", String),
    Column("suppression", Integer),  # the number of the decision that hides it
    Column("closes", BigInteger),  # while it goes on: the second at which it will have been quiet long enough
    Column("detector", String, nullable=False),
    Column("words", String, nullable=False),
    Column("first_device", String),
    Index("incidents_by_subject", "network", "kind", "subject"),
    Index("incidents_by_change", "changed"),
    Index("incidents_by_suppression", "suppression"),
    Index("incidents_by_age", "stored", "severity"),
    Index("incidents_by_closing", "closes"),
    # Each of these holds all that its queries read, since the rows themselves are wide.
    Index("incidents_by_status", "network", "status", "severity", "kind", "last_seen", "id"),
    Index(
        "incidents_by_words",
        "network",
        "status",
        "severity",
        "kind",
        "last_seen",
        "id",
        "first_device",
        "words",
    ),
    Index("incidents_by_severity", "network", "severity", "last_seen", "id", "status", "kind"),
    Index("incidents_by_time", "network", "last_seen", "id", "status", "severity", "kind"),
    Index("incidents_by_detector", "network", "detector", "first_seen", "severity", "reason"),
)

incident_devices = Table(
    "incident_devices",
    metadata,
    _of_incident(),
    Column("device", String, primary_key=True),
    Column("network", String, nullable=False),
    Column("open_severity", Integer),  # the incident's, while it is open
    Index("incidents_by_device", "network", "device", "open_severity", "incident"),
)

incident_sensors = Table(
    "incident_sensors", metadata, _of_incident(), Column("sensor", String, primary_key=True)
)

# Nothing is deleted from here while it has an effect. A suppression has a scope, and all else an incident.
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
    Column("expires", BigInteger, index=True),
    Column("undone", BigInteger),
    Column("undone_by", String),
    Column("network", String),  # none for a suppression of format 0001, which holds in every network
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

sensors = Table(
    "sensors",
    metadata,
    Column("network", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("document", JSON, nullable=False),
    Column("stored", BigInteger, nullable=False),
)

model_versions = Table(
    "model_versions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("network", String, nullable=False),
    Column("document", JSON, nullable=False),
)

# How many devices the baseline scored in each hour, and how many of them departed from it.
scored_hours = Table(
    "scored_hours",
    metadata,
    Column("network", String, primary_key=True),
    Column("hour", BigInteger, primary_key=True),
    Column("sensor", String, primary_key=True),
    Column("active", Integer, nullable=False),
    Column("unusual", Integer, nullable=False),
    Column("usual_share", Float, nullable=False),  # of unusual hours, while the baseline was learned
    Column("stored", BigInteger, nullable=False),
)
