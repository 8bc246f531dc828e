"""Clients of a console, which call it in this process."""

import re

from fastapi.testclient import TestClient

from wardwatch.console.csrf import csrf_token
from wardwatch.site.accounts import Accounts
from wardwatch.store.audit import load_events
from wardwatch.store.tables import metadata

PASSWORD = "three quiet wards at night"
PAGE = {"Accept": "text/html"}


def visitor(app, **options):
    return TestClient(app, **{"base_url": "http://localhost", "follow_redirects": False} | options)


def log_in(client, name, password=PASSWORD, **fields):
    csrf = re.search(r'name="csrf" value="([^"]+)"', client.get("/login").text)[1]
    return client.post("/login", data={"username": name, "password": password, "csrf": csrf, **fields})


def logged_in(app, role="analyst"):
    """As an account named for its role. The client sends the CSRF header with every request."""
    accounts, client = Accounts(app.state.site), visitor(app)
    if not accounts.find(role):
        accounts.add(role, role, PASSWORD)
    client.get("/login", params={"link": accounts.new_link(role)})
    session = next(value for name, value in client.cookies.items() if name.endswith("session"))
    client.headers["X-CSRF-Token"] = csrf_token(session)
    return client


def stored(site, but=()):
    """Every row of every table."""
    with site.store.reading() as connection:
        wanted = (table for name, table in metadata.tables.items() if name not in but)
        return {table.name: connection.execute(table.select()).all() for table in wanted}


def events(site):
    with site.store.reading() as connection:
        return load_events(connection)[::-1]
