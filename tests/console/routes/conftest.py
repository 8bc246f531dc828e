import pytest

from tests.report.ward import scanned_ward


@pytest.fixture
def ward(tmp_path_factory):
    return scanned_ward(tmp_path_factory)


@pytest.fixture
def site(ward):
    return ward[0]


@pytest.fixture
def ids(ward):
    """Of the scan's alarms, by kind."""
    return {one.kind: one.id for one in ward[1].incidents if one.is_alarm}
