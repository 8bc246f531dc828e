import pytest
from argon2 import PasswordHasher, profiles

from tests.console.clients import logged_in
from wardwatch.console.app import create_app
from wardwatch.site import accounts
from wardwatch.site.folder import Site


@pytest.fixture(scope="module", autouse=True)
def cheap_hashes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
        yield


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture
def app(site):
    return create_app(site)


@pytest.fixture
def analyst(app):
    return logged_in(app)


@pytest.fixture
def viewer(app):
    return logged_in(app, "viewer")
