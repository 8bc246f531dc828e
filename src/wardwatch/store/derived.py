"""Works out, after a migration, all that follows from the stored documents and decisions."""

from sqlalchemy import Connection, delete, select

from wardwatch.store import incidents, rows, standing, tables
from wardwatch.store.device_index import index_devices
from wardwatch.store.devices import load_devices
from wardwatch.store.intake import index_involved

_AT_ONCE = 2000
_incidents = tables.incidents


def work_out_again(connection: Connection) -> None:
    for table in (tables.device_addresses, tables.device_links):
        connection.execute(delete(table))
    for network in networks(connection):
        index_devices(connection, network, load_devices(connection, network), {})
        ours = select(_incidents.c.id).where(_incidents.c.network == network)
        ids = connection.scalars(ours.order_by(_incidents.c.stored, _incidents.c.id)).all()
        for start in range(0, len(ids), _AT_ONCE):
            some = incidents.load_by_id(connection, ids[start : start + _AT_ONCE])
            numbers = iter(
                rows.next_numbers(connection, incidents.CHANGES, sum(not one.changed for one in some))
            )
            columns = [
                incidents.columns_of(one.incident) | {"changed": one.changed or next(numbers)} for one in some
            ]
            rows.change(connection, _incidents, ["id"], columns)
            index_involved(connection, network, [one.incident for one in some])
        true = [{"id": key} | columns for key, columns in standing.outdated(connection, network, ids)]
        rows.change(connection, _incidents, ["id"], true)
        incidents.index_open(connection, (row["id"] for row in true))


def networks(connection: Connection) -> list[str]:
    """Those of which the store holds devices, totals, assets or incidents."""
    holding = (select(table.c.network) for table in (tables.hourly_totals, tables.assets, _incidents))
    return sorted(connection.scalars(select(tables.devices.c.network).union(*holding)))
