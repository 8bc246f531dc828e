"""What the console and several sensors need. `store/derived.py` then fills what is worked out from other rows."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0002", "0001"

_INCIDENT_INDEXES = {
    "incidents_by_change": ["changed"],
    "incidents_by_suppression": ["suppression"],
    "incidents_by_age": ["stored", "severity"],
    "incidents_by_closing": ["closes"],
    "incidents_by_status": ["network", "status", "severity", "kind", "last_seen", "id"],
    "incidents_by_words": [
        "network",
        "status",
        "severity",
        "kind",
        "last_seen",
        "id",
        "first_device",
        "words",
    ],
    "incidents_by_severity": ["network", "severity", "last_seen", "id", "status", "kind"],
    "incidents_by_time": ["network", "last_seen", "id", "status", "severity", "kind"],
    "incidents_by_detector": ["network", "detector", "first_seen", "severity", "reason"],
}


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _key(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, primary_key=True) for name in names]


def _of_device() -> list[sa.schema.SchemaItem]:
    parent = ["devices.network", "devices.id"]
    return [
        *_key(sa.String, "network", "device"),
        sa.ForeignKeyConstraint(["network", "device"], parent, ondelete="CASCADE"),
    ]


def _of_incident() -> sa.Column:
    return sa.Column(
        "incident", sa.String, sa.ForeignKey("incidents.id", ondelete="CASCADE"), primary_key=True
    )


def upgrade() -> None:
    _upgrade_incidents()
    _upgrade_devices()
    op.create_table("counters", *_key(sa.String, "name"), *_required(sa.BigInteger, "value"))
    op.create_table(
        "sensors",
        *_key(sa.String, "network", "name"),
        *_required(sa.JSON, "document"),
        *_required(sa.BigInteger, "stored"),
    )
    op.create_table(
        "model_versions",
        *_key(sa.Integer, "number"),
        *_required(sa.String, "network"),
        *_required(sa.JSON, "document"),
    )
    op.create_table(
        "scored_hours",
        *_key(sa.String, "network"),
        *_key(sa.BigInteger, "hour"),
        *_key(sa.String, "sensor"),
        *_required(sa.Integer, "active", "unusual"),
        *_required(sa.Float, "usual_share"),
        *_required(sa.BigInteger, "stored"),
    )


def _upgrade_incidents() -> None:
    for column in (
        sa.Column("changed", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("event", sa.String, nullable=False, server_default="opened"),
        sa.Column("status", sa.String, nullable=False, server_default="open"),
        sa.Column("reason", sa.String),
        sa.Column("suppression", sa.Integer),
        sa.Column("closes", sa.BigInteger),
        sa.Column("detector", sa.String, nullable=False, server_default=""),
        sa.Column("words", sa.String, nullable=False, server_default=""),
        sa.Column("first_device", sa.String),
    ):
        op.add_column("incidents", column)
    op.execute("UPDATE incidents SET event = 'updated' WHERE revision > 1")
    for name, columns in _INCIDENT_INDEXES.items():
        op.create_index(name, "incidents", columns)
    op.create_table(
        "incident_devices",
        _of_incident(),
        *_key(sa.String, "device"),
        *_required(sa.String, "network"),
        sa.Column("open_severity", sa.Integer),
        sa.Index("incidents_by_device", "network", "device", "open_severity", "incident"),
    )
    op.create_table("incident_sensors", _of_incident(), *_key(sa.String, "sensor"))
    op.add_column("decisions", sa.Column("network", sa.String))
    op.execute("UPDATE decisions SET network = (SELECT network FROM incidents WHERE id = decisions.incident)")
    op.create_index("ix_decisions_expires", "decisions", ["expires"])


def _upgrade_devices() -> None:
    op.create_index("devices_by_age", "devices", ["stored"])
    op.create_index("totals_by_device", "hourly_totals", ["network", "device", "hour"])
    op.create_index("totals_by_age", "hourly_totals", ["stored"])
    op.create_table("device_edits", *_key(sa.String, "network", "key"), *_required(sa.JSON, "document"))
    op.create_table(
        "device_headings",
        *_of_device(),
        *_required(sa.String, "address_order", "role", "words"),
        *(sa.Column(name, sa.String) for name in ("name", "location")),
        *_required(sa.Integer, "criticality"),
        *_required(sa.BigInteger, "last_seen"),
    )
    op.create_table(
        "device_addresses",
        *_of_device(),
        *_key(sa.String, "address"),
        *_required(sa.Boolean, "is_latest"),
        sa.Index("devices_by_address", "network", "address", "is_latest", "device"),
    )
    op.create_table(
        "device_links",
        *_of_device(),
        *_key(sa.String, "peer", "service"),
        *_key(sa.Boolean, "outgoing"),
        *_required(sa.String, "role", "peer_role"),
        sa.Index("links_by_peer", "network", "peer", "peer_role"),
        sa.Index("links_by_role", "network", "role", "peer_role", "service", "outgoing"),
    )
